"""Measures Ringway beside HAProxy, nginx and a bare relay. Run it with ./dev bench."""
