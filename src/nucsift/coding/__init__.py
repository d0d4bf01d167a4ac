"""Coding or non-coding: ORFs, features, networks and prediction."""
