"""Turns a PyG layer's `propagate` and `edge_updater` into programs. Each file uses those before it.

recording   runs the method on stand-ins for tensors, and keeps its operators as a graph
signature   says which calls are alike, and makes stand-ins for one
guards      notes what else the method read, which a later call must find unchanged
expansions  writes some operators as others
tracing     puts those together, and checks that a trace holds for graphs of any size
text        writes a program, and knows where the rows are among a tensor's axes
rules       says what each operator is in the language
plans       divides the graph between a program and PyTorch, and runs the result
methods     stands in for a layer's own
"""
