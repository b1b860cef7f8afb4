// RUN: gnnc-opt %s --assign-precision-for-tensor-cores | FileCheck %s

#item = #gnn.set<nodes "item">
!rows = !gnn.rows<#item, 1x1x64xf32>
!matrix = !gnn.rows<1x64x64xf32>

// The master weight stays in f32, and the product takes a copy.
// CHECK: %[[X:.*]] = field "x" : !gnn.rows<#item, 1x1x64xbf16>
// CHECK: %[[W:.*]] = param "W" : !gnn.rows<1x64x64xf32>
// CHECK: %[[COPY:.*]] = gnn.kernel elements (%[[W]])
// CHECK: } : {{.*}} -> !gnn.rows<1x64x64xbf16>
// CHECK: gnn.kernel dense (%[[X]], %[[COPY]])
gnn.function predict whole (%x = field "x" : !rows, %w = param "W" : !matrix) -> (output "y" : !rows) {
  %y = gnn.kernel dense (%x, %w) domain #item {
  ^bb0(%a: !rows, %b: !matrix):
    %p = gnn.product %a, %b {dense} : (!rows, !matrix) -> !rows
    gnn.yield %p : !rows
  } : (!rows, !matrix) -> !rows
  gnn.return %y : !rows
}
