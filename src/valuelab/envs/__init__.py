"""From whatever the user names as ENV to something that can be trained on and graded."""
