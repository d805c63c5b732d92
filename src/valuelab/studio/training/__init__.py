"""Training as a tab watches it: paced, stepped, rewound, and carried into an edited maze."""
