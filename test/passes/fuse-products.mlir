// RUN: gnnc-opt %s --select-products --fuse-products | FileCheck %s

#item = #gnn.set<nodes "item">
!n = !gnn.rows<#item, 64xf32>
!w = !gnn.rows<64x64xf32>
!wide = !gnn.rows<#item, 512xf32>
!large = !gnn.rows<512x512xf32>

// CHECK-LABEL: "a small product joins its neighbours"
// CHECK: gnn.product
// CHECK-NOT: dense
gnn.program predict whole "a small product joins its neighbours" {
  %x = gnn.field "x" : !n
  %w = gnn.param "W" : !w
  %y = gnn.contract %x [0], %w [0, 1] to [1] : (!n, !w) -> !n
  %z = gnn.apply tanh %y : (!n) -> !n
  gnn.result output "z" %z : !n
}

// CHECK-LABEL: "a large one is a routine of its own"
// CHECK: gnn.product {{.*}}dense
gnn.program predict whole "a large one is a routine of its own" {
  %x = gnn.field "x" : !wide
  %w = gnn.param "W" : !large
  %y = gnn.contract %x [0], %w [0, 1] to [1] : (!wide, !large) -> !wide
  %z = gnn.apply tanh %y : (!wide) -> !wide
  gnn.result output "z" %z : !wide
}
