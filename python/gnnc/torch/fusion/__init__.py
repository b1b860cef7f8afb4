"""Turns a PyG layer's `propagate` and `edge_updater` into programs. Its steps, by file:

signature    says which calls are alike, and makes stand-ins for the tensors of one
recording    runs the method on those, and keeps its operators as a graph
expansions   writes some operators as others
guards       notes what else the method read, which a later call must find unchanged
tracing      puts those together, and checks that a trace holds for graphs of any size
text         writes a program, and knows where the rows are among a tensor's axes
rules        says what each operator is in the language, and `graph_rules` those that follow edges
steps        lists the calls that PyTorch makes
stages       divides a part of the graph between a program and such calls
plans        cuts the graph into those parts, and runs the result
methods      stands in for a layer's own
"""
