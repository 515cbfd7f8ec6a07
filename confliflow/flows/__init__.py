"""Prefect flows and the one task wrapper. The only package that imports Prefect."""
