"""Identification by rules that hold in every structure of a Markov equivalence class."""
