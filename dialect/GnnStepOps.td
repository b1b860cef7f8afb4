// The ops that passes add on the way from a model to the steps that run it.

#ifndef GNNC_DIALECT_GNNSTEPOPS_TD
#define GNNC_DIALECT_GNNSTEPOPS_TD

include "dialect/GnnModelOps.td"

def Gnn_ProgramOp : Gnn_Op<"program", [IsolatedFromAbove, NoTerminator,
                                       SingleBlock]> {
  let summary = "One thing that a trainer can compute";
  let description = [{
    Its name is `train`, `evaluate`, `predict` or `predict_in_training`, or one
    of the first three after `sampled_`. A link model adds `score` and `factors`,
    also after `sampled_` if it has times. A model with wide features adds
    `sparse_train` and `sparse_evaluate`.

    ```mlir
    gnn.program "train" { ... }
    ```
  }];
  let arguments = (ins StrAttr:$name);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$name attr-dict-with-keyword $region";
}

def Gnn_ResultOp : Gnn_Op<"result", [HasParent<"ProgramOp">]> {
  let summary = "A value that the runtime reads";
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

def Gnn_InputOp : Gnn_LeafOp<"input", "$kind"> {
  let summary = "A value that the training loop supplies";
  let description = [{
    ```mlir
    %m = gnn.input train_mask : !gnn.rows<#item, 1xf32>
    ```
  }];
  let arguments = (ins Gnn_InputKind:$kind);
}

def Gnn_MaskOp : Gnn_LeafOp<"mask", "`rate` $rate `stream` $stream"> {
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

def Gnn_ExtremumOp : Gnn_Op<"extremum", [Pure]> {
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
    $kind $input `by` custom<Named>($map) attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Gnn_WonOp : Gnn_ValueOp<"won", "$winner `by` custom<Named>($map)"> {
  let summary = "1 where a row is its group's winner, else 0";
  let description = [{
    ```mlir
    %c = gnn.won %w by #link_dst
        : (!gnn.rows<#item, 8xi32>) -> !gnn.rows<#link, 8xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$winner, Gnn_MapAttr:$map);
}

def Gnn_SoftmaxSumOp : Gnn_Op<"softmax_sum", [Pure]> {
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
}

def Gnn_ProductOp
    : Gnn_ValueOp<"product", "$input `,` $weight (`by` custom<Named>($map)^)?"> {
  let summary = "A matrix product that is done for a tile of rows at a time";
  let description = [{
    `[M, B, K] x [B, K, N] -> [M, B, N]`, for each of B blocks. The weight is
    shared, or else each row uses the one that the map picks.

    ```mlir
    %y = gnn.product %x, %w : (!gnn.rows<#item, 1x1x8xf32>,
        !gnn.rows<1x8x4xf32>) -> !gnn.rows<#item, 1x1x4xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$input, Gnn_RowsType:$weight,
                       OptionalAttr<Gnn_MapAttr>:$map);
}

def Gnn_OuterSumOp
    : Gnn_ValueOp<"outer_sum", "$lhs `,` $rhs (`by` custom<Named>($map)^)?"> {
  let summary = "The gradient of a product's weight";
  let description = [{
    `[M, B, K] x [M, B, N] -> [B, K, N]`, summed over M and over all rows, or
    over each group of the map. An infinity or NaN in `lhs` counts as 0, so a
    row that the loss ignores cannot spoil the sum.

    ```mlir
    %g = gnn.outer_sum %x, %dy : (!gnn.rows<#item, 1x1x8xf32>,
        !gnn.rows<#item, 1x1x4xf32>) -> !gnn.rows<1x8x4xf32>
    ```
  }];
  let arguments = (ins Gnn_RowsType:$lhs, Gnn_RowsType:$rhs,
                       OptionalAttr<Gnn_MapAttr>:$map);
}

def Gnn_StoreOp
    : Gnn_ValueOp<"store", "$input $reason (`walk` custom<Named>($walk)^)?"> {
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

def Gnn_KernelOp : Gnn_Op<"kernel", [Pure, IsolatedFromAbove, SingleBlock,
                                     HasParent<"ProgramOp">]> {
  let summary = "Fused ops: only the operands and results are in memory";
  let description = [{
    - `rows`: a task takes rows of `domain` and keeps their values in
      registers. With `walk`, it also loops over each row's group of that map.
    - `dense`: one product or outer sum of operands that are in memory.
    - `elements`: a task takes single elements of one result. This serves
      values that are too wide for registers.

    An operand or result may be stored in 16 bits; the body always sees f32.
    A kernel marked `once` runs only when the data changes. It gets its `config`
    once the target is known.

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
                       OptionalAttr<Gnn_ConfigAttr>:$config);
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
  let assemblyFormat = "$values attr-dict `:` qualified(type($values))";
}

#endif
