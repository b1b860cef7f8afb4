"""A plain float64 evaluator of the unoptimised dialect, with its own gradients.

It shares no code with the passes, the code generator or the runtime.
"""
