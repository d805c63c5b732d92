"""The learners, and the parts they share."""
