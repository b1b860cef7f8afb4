// The ops that passes add on the way from a model to the steps that run it.

#ifndef GNNC_DIALECT_GNNSTEPOPS_TD
#define GNNC_DIALECT_GNNSTEPOPS_TD

include "dialect/GnnModelOps.td"

defvar Scheduled = [InProgram, InKernel];

// A module has at most one for each role and mode. A `title` only tells the
// cases of a test apart.
class Gnn_EntryOp<string mnemonic, string rest, dag more, list<Trait> traits>
    : Gnn_Op<mnemonic, [IsolatedFromAbove, SingleBlock] # traits> {
  let arguments = !con((ins Gnn_Role:$role, Gnn_Mode:$mode,
                            OptionalAttr<Gnn_SetAttr>:$seeds,
                            OptionalAttr<StrAttr>:$title), more);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
      "$role $mode (`of` custom<Named>($seeds)^)? ($title^)? " # rest;
  let hasRegionVerifier = 1;
}

def Gnn_ProgramOp : Gnn_EntryOp<"program", "attr-dict-with-keyword $region",
                                (ins), [NoTerminator]> {
  let summary = "One thing that a trainer can compute, while passes rewrite it";
  let description = [{
    Its role says what it computes, and so which kinds of arguments and results
    it may have. Its mode says on which rows. `runtime/abi/Plan.h` describes
    both. A `sampled` program names the set of its seeds. A `joint` program has
    the work of `forward` and of `backward`, so that they are fused as one.

    Passes add and drop arguments and results, so each is an op of the body:
    `gnn.field`, `gnn.param`, `gnn.statistic` or `gnn.input`, and `gnn.result`.

    ```mlir
    gnn.program train whole { ... }
    gnn.program predict sampled of #seeds { ... }
    ```
  }];
}

def Gnn_FunctionOp
    : Gnn_EntryOp<"function", "custom<Signature>($inputs, $outputs, $region) attr-dict",
                  (ins TypedArrayAttrBase<Gnn_ArgumentAttr, "arguments">:$inputs,
                       TypedArrayAttrBase<Gnn_ResultAttr, "results">:$outputs), []> {
  let summary = "A program as kernels, with the signature that its caller sees";
  let description = [{
    Fusion makes one of each program. Every argument and result becomes a buffer
    of the plan, and no two results of one function share memory unless one of
    them is `saved`.

    ```mlir
    gnn.function predict whole (%x = field "x" : !gnn.rows<#item, 8xf32>)
        -> (output "y" : !gnn.rows<#item, 8xf32>) {
      ...
      gnn.return %y : !gnn.rows<#item, 8xf32>
    }
    ```
  }];
  let extraClassDeclaration = [{
    ArgumentAttr describe(::mlir::BlockArgument Argument);
    ::mlir::BlockArgument addArgument(ArgumentAttr What, ::mlir::Type Rows,
                                      ::mlir::Location Loc);
    /// The results, and the values that are returned for them.
    ::llvm::SmallVector<std::pair<ResultAttr, ::mlir::Value>> getReturned();
    void setReturned(::llvm::ArrayRef<std::pair<ResultAttr, ::mlir::Value>> All);
  }];
}

def Gnn_ReturnOp : Gnn_Op<"return", [Pure, Terminator, InFunction]> {
  let summary = "The results of a function";
  let description = [{
    ```mlir
    gnn.return %y : !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins Variadic<Gnn_RowsType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` qualified(type($values)))?";
}

def Gnn_ResultOp : Gnn_Op<"result", [InProgram]> {
  let summary = "A result of a program";
  let description = [{
    ```mlir
    gnn.result gradient "W" %g : !gnn.rows<8x4xf32>
    ```
  }];
  let arguments = (ins Gnn_ResultKind:$kind, StrAttr:$name,
                       Gnn_RowsType:$value);
  let assemblyFormat =
      "$kind $name $value attr-dict `:` qualified(type($value))";
}

def Gnn_InputOp
    : Gnn_LeafOp<"input", "$kind ($name^)?", Memory, [InProgram], [IsArgument]> {
  let summary = "An argument that is neither data nor a weight";
  let description = [{
    A `seed` is the gradient in the output that it names. An `earlier_seed` is
    that of a lower order, so the forward pass reads it.

    ```mlir
    %m = gnn.input train_mask : !gnn.rows<#item, 1xf32>
    %g = gnn.input seed "logits" : !gnn.rows<#item, 5xf32>
    ```
  }];
  let arguments = (ins Gnn_ArgumentKind:$kind, OptionalAttr<StrAttr>:$name);
  let hasVerifier = 1;
}

def Gnn_MaskOp
    : Gnn_LeafOp<"mask", "`rate` $rate `stream` $stream",
                  View, Scheduled, [AlwaysFinite, Drawn]> {
  let summary = "Dropout's factor: 0, or 1 / (1 - rate)";
  let description = [{
    It is a hash of the step, the stream, the row and the element, so it is
    drawn again wherever it is needed and never stored.

    ```mlir
    %m = gnn.mask rate 0.5 stream 0 : !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins F64Attr:$rate, I64Attr:$stream);
}

def Gnn_ExtremumOp
    : Gnn_PureOp<"extremum", CombinesGroups, KeepsColumns, Computed, Scheduled,
                 [Mapped, Reduction]> {
  let summary = "A `max` or `min` reduction that also says which row won";
  let description = [{
    ```mlir
    %v, %w = gnn.extremum max %m by #link_dst : (!gnn.rows<#link, 8xf32>)
        -> (!gnn.rows<#item, 8xf32>, !gnn.rows<#item, 8xi32>)
    ```
  }];
  let arguments = (ins Gnn_Reducer:$kind, Gnn_RowsType:$input,
                       Gnn_MapAttr:$map);
  let results = (outs Gnn_RowsType:$value, Gnn_RowsType:$winner);
  let assemblyFormat = [{
    custom<Record>($kind) $input `by` custom<Named>($map) attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Gnn_WonOp
    : Gnn_ValueOp<"won", "$winner `by` custom<Named>($map)",
                  ReadsThroughMap, KeepsColumns, View, Scheduled,
                  [Mapped, AlwaysFinite]> {
  let summary = "1 where a row is its group's winner, else 0";
  let description = [{
    ```mlir
    %c = gnn.won %w by #link_dst
        : (!gnn.rows<#item, 8xi32>) -> !gnn.rows<#link, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$winner, Gnn_MapAttr:$map);
}

def Gnn_SoftmaxSumOp
    : Gnn_PureOp<"softmax_sum", CombinesGroups, KeepsColumns, Computed, Scheduled,
                 [Mapped, Reduction, NeedsRegisters]> {
  let summary = "A group's largest score, and sums weighted by exp(score - it)";
  let description = [{
    It takes one walk: the sums are rescaled whenever the maximum grows.

    ```mlir
    %max, %sum = gnn.softmax_sum %s [%v] by #link_dst
        : (!gnn.rows<#link, 1xf32>, !gnn.rows<#link, 8xf32>)
        -> (!gnn.rows<#item, 1xf32>, !gnn.rows<#item, 8xf32>)
    ```
  }];
  let arguments = (ins Gnn_RowsType:$scores, Variadic<Gnn_RowsType>:$values,
                       Gnn_MapAttr:$map);
  let results = (outs Gnn_RowsType:$max, Variadic<Gnn_RowsType>:$sums);
  let assemblyFormat = [{
    $scores `[` $values `]` `by` custom<Named>($map) attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = "Reducer getKind() { return Reducer::Max; }";
}

def Gnn_ProductOp
    : Gnn_ValueOp<"product", "$input `,` $weight (`by` custom<Named>($map)^)?",
                  StaysOnSet, MixesColumns, Computed, Scheduled,
                  [Mapped, IsContraction, Tiled, NeedsRegisters, ReadsPiecemeal]> {
  let summary = "A matrix product that is done for a tile of rows at a time";
  let description = [{
    `[M, B, K] x [B, K, N] -> [M, B, N]`, for each of B blocks. The weight is
    shared, or else each row uses the one that the map picks. If it is
    `transposed`, it is `[B, N, K]`. A product that is `dense` is a kernel of its
    own. Tensor cores multiply in the type `multiply_in`, if it has one.

    ```mlir
    %y = gnn.product %x, %w : (!gnn.rows<#item, 1x1x8xf32>,
        !gnn.rows<1x8x4xf32>) -> !gnn.rows<#item, 1x1x4xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, Gnn_RowsType:$weight,
                       OptionalAttr<Gnn_MapAttr>:$map,
                       OptionalAttr<TypeAttr>:$multiply_in, UnitAttr:$dense,
                       UnitAttr:$transposed);
}

def Gnn_OuterSumOp
    : Gnn_ValueOp<"outer_sum", "$lhs `,` $rhs (`by` custom<Named>($map)^)?",
                  SumsRows, MixesColumns, Computed, Scheduled,
                  [Mapped, IsContraction, Tiled, NeedsRegisters]> {
  let summary = "A sum of outer products, such as the gradient of a weight";
  let description = [{
    `[M, B, K] x [M, B, N] -> [B, K, N]`, summed over M and over all rows, or
    over each group of the map. Unless it is `strict`, an infinity or NaN in
    `lhs` counts as 0, so a row that the loss ignores cannot spoil the sum.

    ```mlir
    %g = gnn.outer_sum %x, %dy : (!gnn.rows<#item, 1x1x8xf32>,
        !gnn.rows<#item, 1x1x4xf32>) -> !gnn.rows<1x8x4xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$lhs, Gnn_RowsType:$rhs,
                       OptionalAttr<Gnn_MapAttr>:$map,
                       OptionalAttr<TypeAttr>:$multiply_in, UnitAttr:$dense,
                       UnitAttr:$strict);
}

def Gnn_StoreOp
    : Gnn_ValueOp<"store", "$input $reason (`walk` custom<Named>($walk)^)?",
                  StaysOnSet, KeepsColumns, Computed, Scheduled, [CopiesElements]> {
  let summary = "The same value, kept in memory rather than computed again";
  let description = [{
    `walk` names the walk that should compute an edge value.

    ```mlir
    %s = gnn.store %e "carried to a later layer"
        : (!gnn.rows<#link, 8xf32>) -> !gnn.rows<#link, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, StrAttr:$reason,
                       OptionalAttr<Gnn_MapAttr>:$walk);
}

def Gnn_KernelOp : Gnn_Op<"kernel", [Pure, IsolatedFromAbove, SingleBlock, InFunction]> {
  let summary = "Fused ops: only the operands and results are in memory";
  let description = [{
    - `rows`: a task takes rows of `domain` and keeps their values in
      registers. With `walk`, it also loops over each row's group of that map.
    - `dense`: one product or outer sum of operands that are in memory.
    - `elements`: a task loops over runs of the elements of one result. This
      serves values that are too wide for registers.
    - `index`: one `gnn.build` or `gnn.rank`, which the runtime carries out.

    An operand or result may be stored in 16 bits; the body always sees f32.
    A kernel marked `once` runs only when the data changes. It gets its `config`
    once the target is known. `apart_because` says why it is not part of an
    earlier kernel. `live_until` gives, for each result, the number of the last
    kernel that reads it.

    ```mlir
    %s = gnn.kernel rows (%h) domain #item walk #link_dst {
    ^bb0(%a: !gnn.rows<#item, 8xf32>):
      ...
      gnn.yield %r : !gnn.rows<#item, 8xf32>
    } : (!gnn.rows<#item, 8xf32>) -> !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_Schedule:$schedule, Variadic<Gnn_RowsType>:$inputs,
                       OptionalAttr<Gnn_SetAttr>:$domain,
                       OptionalAttr<Gnn_MapAttr>:$walk, UnitAttr:$once,
                       OptionalAttr<Gnn_ConfigAttr>:$config,
                       OptionalAttr<StrAttr>:$apart_because,
                       OptionalAttr<DenseI64ArrayAttr>:$live_until);
  let results = (outs Variadic<Gnn_RowsType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $schedule ` ` `(` $inputs `)` (`domain` custom<Named>($domain)^)?
    (`walk` custom<Named>($walk)^)? (`once` $once^)? attr-dict-with-keyword $region
    `:` functional-type($inputs, $results)
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// Whether the tasks of a CUDA block add up totals, or share tiles.
    bool usesBlocks();
  }];
}

def Gnn_YieldOp : Gnn_Op<"yield", [Pure, Terminator, HasParent<"KernelOp">]> {
  let summary = "The values that a kernel stores";
  let description = [{
    ```mlir
    gnn.yield %r : !gnn.rows<#item, 8xf32>
    ```
  }];
  let arguments = (ins Variadic<Gnn_RowsType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` qualified(type($values)))?";
}

#endif
