"""The NumPy network as a subject: it can be steered, rewound, forked and taught from."""
