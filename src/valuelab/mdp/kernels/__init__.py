"""The compiled parts of solving and grading. They trust their input, which `Model` has checked."""
