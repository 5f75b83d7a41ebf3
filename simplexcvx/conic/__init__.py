"""The conic certificate, for a primal program whose dual we do not know.

Start with `certifier`, which states the argument and names the file of each step.
"""
