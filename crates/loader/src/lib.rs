//! Loads, links and initialises Java classes.
