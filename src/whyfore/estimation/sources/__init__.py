"""Estimation from several sources: trials, surveys, selected samples and partial tables."""
