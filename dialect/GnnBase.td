// The dialect, its sets and maps, and its one type.

#ifndef GNNC_DIALECT_GNNBASE_TD
#define GNNC_DIALECT_GNNBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Gnn_Dialect : Dialect {
  let name = "gnn";
  let cppNamespace = "::gnnc::gnn";
  let summary = "A dataflow algebra of values that live on sets of rows";
  let description = [{
    Every value has a static shape for each row of a set, or is shared by all
    rows. Values move between sets along maps, by `gnn.gather` one way and
    `gnn.reduce` the other. An edge set's ends, a category field and a derived
    edge's original are all maps, so one pair of ops and one derivative rule
    serve message passing, pooling, embeddings and relations.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    void registerAttributesAndTypes();
  }];
}

// Each case is [C++ name, spelling]. Their order means nothing.
class Gnn_Enum<string name, list<list<string>> cases>
    : I32EnumAttr<name, name,
                  !foreach(i, !range(cases),
                           I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::gnnc::gnn";
}

def Gnn_SetKind : Gnn_Enum<"SetKind", [
  ["Graphs", "graphs"], ["Nodes", "nodes"], ["Edges", "edges"],
  ["Range", "range"], ["Undirected", "undirected"],
  ["WithoutLoops", "without_loops"], ["SelfLoops", "self_loops"],
  ["Members", "members"], ["Combinations", "combinations"], ["Links", "links"],
  ["Nonzeros", "nonzeros"],
  ["Sampled", "sampled"], ["SampledReverse", "sampled_reverse"],
  ["SeedEdges", "seed_edges"], ["Complete", "complete"], ["Radius", "radius"],
  ["Nearest", "knn"], ["Kept", "keep"], ["Turns", "turns"],
  ["Shuffled", "shuffle"], ["AsNodes", "as_nodes"], ["Listed", "listed"]]>;

def Gnn_MapKind : Gnn_Enum<"MapKind", [
  ["Identity", "identity"], ["Source", "src"], ["Destination", "dst"],
  ["Origin", "origin"], ["Field", "field"], ["Compose", "compose"],
  ["CombinationOf", "combination_of"], ["CombinationFirst", "first"],
  ["CombinationSecond", "second"],
  ["GlobalId", "global_id"], ["Whole", "whole"], ["Prefix", "prefix"],
  ["Slot", "slot"], ["Positive", "positive"], ["Graph", "graph"],
  ["All", "all"], ["Listing", "listing"]]>;

def Gnn_Role : Gnn_Enum<"Role", [
  ["Train", "train"], ["Evaluate", "evaluate"], ["Predict", "predict"],
  ["PredictInTraining", "predict_in_training"], ["Score", "score"],
  ["Factors", "factors"], ["Products", "products"],
  ["Joint", "joint"], ["Forward", "forward"],
  ["Backward", "backward"]]>;

def Gnn_Mode : Gnn_Enum<"Mode", [
  ["Whole", "whole"], ["Sampled", "sampled"], ["Sparse", "sparse"],
  ["Lean", "lean"]]>;

def Gnn_ArgumentKind : Gnn_Enum<"ArgumentKind", [
  ["Field", "field"], ["Label", "label"], ["FromTimes", "from_times"],
  ["Parameter", "param"], ["Statistic", "statistic"],
  ["TrainMask", "train_mask"], ["LossScale", "loss_scale"],
  ["RankShare", "rank_share"], ["Seed", "seed"],
  ["EarlierSeed", "earlier_seed"], ["Saved", "saved"], ["Epoch", "epoch"]]>;

def Gnn_ResultKind : Gnn_Enum<"ResultKind", [
  ["Loss", "loss"], ["LossSum", "loss_sum"], ["LossWeight", "loss_weight"],
  ["MetricPrediction", "metric_prediction"], ["MetricTarget", "metric_target"],
  ["Output", "output"], ["Gradient", "gradient"],
  ["NextStatistic", "next_statistic"], ["Failures", "failures"],
  ["Witness", "witness"], ["InputGradient", "input_gradient"],
  ["Saved", "saved"]]>;

def Gnn_RankSum : Gnn_Enum<"RankSum", [
  ["Loss", "loss"], ["Statistic", "statistic"], ["Shares", "shares"],
  ["Largest", "largest"]]>;

def Gnn_Phase : Gnn_Enum<"Phase", [
  ["Training", "training"], ["Epoch", "epoch"]]>;

def Gnn_Schedule : Gnn_Enum<"Schedule", [
  ["Rows", "rows"], ["Dense", "dense"], ["Elements", "elements"],
  ["Index", "index"]]>;

// The name of a record of runtime/abi/Functions.def.
class Gnn_RecordAttr<string enum, string word> : AttrDef<Gnn_Dialect, enum> {
  let mnemonic = word;
  let description = "```mlir\n#gnn." # word # "<NAME>\n```";
  let parameters = (ins enum:$value);
  let assemblyFormat = "`<` custom<Record>($value) `>`";
  let returnType = "::gnnc::gnn::" # enum;
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = returnType # "Attr::get($_builder.getContext(), $0)";
}

def Gnn_Fn : Gnn_RecordAttr<"Fn", "fn"> {
  let summary = "An elementwise function of `runtime/abi/Functions.def`";
}

def Gnn_Reducer : Gnn_RecordAttr<"Reducer", "reducer"> {
  let summary = "A reducer of `runtime/abi/Functions.def`";
}

def Gnn_ArgumentAttr : AttrDef<Gnn_Dialect, "Argument"> {
  let mnemonic = "argument";
  let summary = "What a function's caller passes as one argument";
  let description = [{
    ```mlir
    #gnn.argument<param "W">
    ```
  }];
  let parameters = (ins "ArgumentKind":$kind, StringRefParameter<>:$name);
  let assemblyFormat = "`<` $kind $name `>`";
}

def Gnn_ResultAttr : AttrDef<Gnn_Dialect, "Result"> {
  let mnemonic = "result";
  let summary = "What one result of a function is, and its place in the source";
  let description = [{
    ```mlir
    #gnn.result<gradient "W", !gnn.rows<8x4xf32>, loc("model.gnn":3:1)>
    ```
  }];
  let parameters = (ins "ResultKind":$kind, StringRefParameter<>:$name,
                        "::mlir::Type":$rows, "::mlir::LocationAttr":$place);
  let assemblyFormat = "`<` $kind $name `,` $rows `,` $place `>`";
}

def Gnn_SetAttr : AttrDef<Gnn_Dialect, "Set"> {
  let mnemonic = "set";
  let summary = "A set of rows, identified by how it is derived";
  let description = [{
    Attributes are uniqued, so the same derivation is the same set. There is no
    reversed set: a reversed edge is its original with the two end maps swapped.

    A `sampled` node set holds the rows that a batch needs at some hop, each hop
    a prefix of the next. A `sampled` edge set is a block: edges into that hop's
    rows from the next hop's. In a `sampled_reverse` block they are turned round.

    The `nonzeros` of a field are its nonzero numbers, as edges from their
    columns to their nodes. On them, a field or a mask has that one number. The
    `combinations` of two maps are the distinct values that they take together.

    A *built* set is made while a program runs, by its `gnn.build`. A number
    tells apart those that depend on values. `complete`, `radius`, `knn` and
    `shuffle` stay within the groups of a map. The ends of `turns` are edges,
    viewed `as_nodes`. The `listed` rows of an edge table are in input order.

    ```mlir
    #item = #gnn.set<nodes "item">
    #link = #gnn.set<edges "link", #item, #item>
    #looped = #gnn.set<self_loops #link>
    #kinds = #gnn.set<range 5>
    #members = #gnn.set<members #atom, #mol>
    #both = #gnn.set<combinations #link_dst, #link_rel>
    #scored = #gnn.set<links #link>
    #words = #gnn.set<nonzeros "x", #columns, #item>
    #second_hop = #gnn.set<sampled 2, #item>
    #near = #gnn.set<radius 1, #atom_graph>
    #kept = #gnn.set<keep 2, #link>
    ```
  }];
  let parameters = (ins "SetKind":$kind, StringRefParameter<>:$name,
                        "int64_t":$size,
                        ArrayRefParameter<"::mlir::Attribute">:$parts);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static SetAttr graphs(::mlir::MLIRContext *Context, ::llvm::StringRef Name);
    static SetAttr nodes(::mlir::MLIRContext *Context, ::llvm::StringRef Name);
    static SetAttr edges(::llvm::StringRef Name, SetAttr Source,
                         SetAttr Destination);
    static SetAttr range(::mlir::MLIRContext *Context, int64_t Size);
    /// `Kind` is Undirected, WithoutLoops or SelfLoops.
    static SetAttr derived(SetKind Kind, SetAttr Base);
    static SetAttr members(SetAttr Nodes, SetAttr Graphs);
    /// The distinct values that two maps of one set take together.
    static SetAttr combinations(MapAttr First, MapAttr Second);
    /// The language's `pairs`: edges to be scored, and corrupted copies.
    static SetAttr links(SetAttr Edges);
    static SetAttr nonzeros(::llvm::StringRef Field, SetAttr Nodes, int64_t Width);

    /// `From` is a map for the kinds that stay within its groups, and otherwise
    /// an edge set. `Number` is 0 unless the set depends on a value.
    static SetAttr built(SetKind Kind, ::mlir::Attribute From, int64_t Number = 0);
    /// A node or graph set stays as it is.
    static SetAttr asNodes(SetAttr Rows);

    /// `Reversed` applies to an edge set.
    static SetAttr sampled(SetAttr Whole, int64_t Hop, bool Reversed = false);
    /// A batch of edges, with both ends at hop 0.
    static SetAttr seedEdges(SetAttr Whole);

    /// The set that it is a sample of, or null.
    SetAttr getWhole() const;
    int64_t getHop() const { return getSize(); }
    /// Whether its rows have a source and a destination.
    bool isEdges() const;
    /// The edge set that it is derived from, or null.
    SetAttr getBase() const;
    /// The edge set whose links it scores, or null.
    SetAttr getScored() const;
    /// The edge set that it views as nodes, or else itself.
    SetAttr getViewed() const;
    /// Whether it has a `gnn.build` of its own.
    bool isBuilt() const;
    /// The built set that decides its rows, or null.
    SetAttr getBuilt() const;
    /// Of a built set: the map whose groups it stays within, or null.
    MapAttr getGroups() const;
    /// Of a built set: the map to the rows whose split its edges have.
    MapAttr getOwner() const;
    /// Where such maps lead in the end, which is itself unless it is built.
    SetAttr getOwnerSet() const;
    /// The name of the table that has its fields, or nothing.
    ::llvm::StringRef getTableName() const;
    SetAttr getSourceSet() const;
    SetAttr getDestinationSet() const;
    /// As a user would write it, such as `self_loops(link)`.
    std::string str() const;
  }];
}

def Gnn_MapAttr : AttrDef<Gnn_Dialect, "Map"> {
  let mnemonic = "map";
  let summary = "A function from the rows of one set to the rows of another";
  let description = [{
    The runtime builds each map, and its sorted transpose, ahead of the step, or
    with the built set that it starts from. `graph` leads from a node to its
    graph, and `all` from every row to the only one of a range. An added loop has no `origin` and an
    empty label no `field`: such a row belongs to no group, and gathers an
    unspecified row.

    ```mlir
    #link_src = #gnn.map<src #link>
    #link_rel = #gnn.map<field "rel", #link, #kinds>
    #src_kind = #gnn.map<compose #link_src, #item_kind>
    ```
  }];
  let parameters = (ins "MapKind":$kind, StringRefParameter<>:$name,
                        ArrayRefParameter<"::mlir::Attribute">:$parts);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Any kind but Field, Compose, Prefix and Graph. CombinationOf takes the set of
    /// combinations, and the others the set that they map from.
    static MapAttr of(MapKind Kind, SetAttr Set);
    static MapAttr field(::llvm::StringRef Name, SetAttr Set,
                         int64_t Categories);
    /// `Second` applied to the result of `First`.
    static MapAttr compose(MapAttr First, MapAttr Second);
    /// From a sampled set to the same one at a later hop.
    static MapAttr prefix(SetAttr From, SetAttr To);
    static MapAttr graph(SetAttr Nodes, SetAttr Graphs);

    SetAttr getFrom() const;
    SetAttr getTo() const;
    /// Whether some rows may map to nothing.
    bool isPartial() const;
    /// Whether the rows of its domain are stored sorted by it.
    bool isSorted() const;
    /// Whether it is an end of `complete`, which a walk follows with no index.
    bool isEndOfPairs() const;
    std::string str() const;
  }];
}

def Gnn_VariantAttr : AttrDef<Gnn_Dialect, "Variant"> {
  let mnemonic = "variant";
  let summary = "One build of a CUDA kernel";
  let description = [{
    It gives the threads in a block, and the most registers for each. Neither
    changes a result, so a trainer times a kernel's variants and keeps the best.

    ```mlir
    #gnn.variant<threads = 128, registers = 80>
    ```
  }];
  let parameters = (ins "int64_t":$threads, "int64_t":$registers);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Gnn_ConfigAttr : AttrDef<Gnn_Dialect, "Config"> {
  let mnemonic = "config";
  let summary = "How one target runs a kernel";
  let description = [{
    - `lanes`: the SIMD lanes or threads of a task. Each holds `run`
      neighbouring elements of a row.
    - `tile`: the rows that a tiled product takes at a time.
    - `shortest_item`, `longest_item`: the limit on the edges of a work item, on
      the smallest graphs and on large ones. Only a walk has them.
    - `bundle`: the edges whose rows a loop loads before it uses any.
    - `pack`: the edges whose narrow values, such as scores, share a register.
    - `variants`: for CUDA. A kernel whose tasks share a block's memory has one
      block size.

    All but `variants` decide the order of sums, and so never depend on a card.

    ```mlir
    #gnn.config<lanes = 32, run = 4, tile = 16, shortest_item = 16,
                longest_item = 64, bundle = 8, pack = 8
                variants [<threads = 128, registers = 80>]>
    ```
  }];
  let parameters = (ins "int64_t":$lanes,
      DefaultValuedParameter<"int64_t", "1">:$run,
      DefaultValuedParameter<"int64_t", "1">:$tile,
      DefaultValuedParameter<"int64_t", "0">:$shortest_item,
      DefaultValuedParameter<"int64_t", "0">:$longest_item,
      DefaultValuedParameter<"int64_t", "1">:$bundle,
      DefaultValuedParameter<"int64_t", "1">:$pack,
      OptionalArrayRefParameter<"VariantAttr">:$variants);
  let assemblyFormat = [{
    `<` struct($lanes, $run, $tile, $shortest_item, $longest_item, $bundle, $pack)
    (`variants` `[` $variants^ `]`)? `>`
  }];
  let genVerifyDecl = 1;
}

def Gnn_RowsType : TypeDef<Gnn_Dialect, "Rows"> {
  let mnemonic = "rows";
  let summary = "a tensor for each row of a set, or one that all rows share";
  let description = [{
    A shape has at least one axis. Arithmetic is in f32.

    ```mlir
    !gnn.rows<#link, 4x8xf32>
    !gnn.rows<16x7xf32>
    ```
  }];
  let parameters = (ins "SetAttr":$set, ArrayRefParameter<"int64_t">:$shape,
                        "::mlir::Type":$elementType);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool isShared() const { return !getSet(); }
    /// The number of elements in a row.
    int64_t getWidth() const;
  }];
}

#endif
