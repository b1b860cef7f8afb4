// RUN: gnnc-opt %s --sparse-features | FileCheck %s

#item = #gnn.set<nodes "item">
!x = !gnn.rows<#item, 300xf32>
!one = !gnn.rows<#item, 1xf32>
!w = !gnn.rows<300x8xf32>
!y = !gnn.rows<#item, 8xf32>

// The dense program stays, and its copy has no wide value on the nodes.
// CHECK-LABEL: gnn.program train whole
// CHECK: gnn.contract
// CHECK-LABEL: gnn.program train sparse
// CHECK-NOT: #item, 300xf32
// CHECK: gnn.mask {{.*}} !gnn.rows<#[[NONZEROS:nonzeros[a-z_]*]], 1xf32>
// CHECK-NOT: #item, 300xf32
// CHECK: gnn.reduce sum {{.*}} (!gnn.rows<#[[NONZEROS]], 8xf32>) -> !gnn.rows<#item, 8xf32>
gnn.program train whole {
  %x = gnn.field "x" : !x
  %sum = gnn.fold sum %x axis 0 : (!x) -> !one
  %scaled = gnn.apply div %x, %sum : (!x, !one) -> !x
  %mask = gnn.mask rate 0.5 stream 0 : !x
  %kept = gnn.apply mul %scaled, %mask : (!x, !x) -> !x
  %w = gnn.param "W" : !w
  %y = gnn.contract %kept [0], %w [0, 1] to [1] : (!x, !w) -> !y
  gnn.result loss_weight "0" %y : !y
}

// exp(0) is not 0.
// CHECK-LABEL: gnn.program evaluate whole
// CHECK-NOT: evaluate sparse
gnn.program evaluate whole {
  %x = gnn.field "x" : !x
  %full = gnn.apply exp %x : (!x) -> !x
  %w = gnn.param "W" : !w
  %y = gnn.contract %full [0], %w [0, 1] to [1] : (!x, !w) -> !y
  gnn.result loss_weight "0" %y : !y
}
