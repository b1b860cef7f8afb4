// RUN: gnnc-opt %s --plan-buffers | FileCheck %s

#item = #gnn.set<nodes "item">
!n = !gnn.rows<#item, 64xf32>

// CHECK: live_until = array<i64: 1>
// CHECK: live_until = array<i64: 2>
gnn.function predict whole (%x = field "x" : !n) -> (output "b" : !gnn.rows<#item, 8x8xf32>) {
  %a = gnn.kernel rows (%x) domain #item {
  ^bb0(%h: !n):
    gnn.yield %h : !n
  } : (!n) -> !n
  %view = gnn.reshape %a : (!n) -> !gnn.rows<#item, 8x8xf32>
  %b = gnn.kernel rows (%view) domain #item {
  ^bb0(%h: !gnn.rows<#item, 8x8xf32>):
    gnn.yield %h : !gnn.rows<#item, 8x8xf32>
  } : (!gnn.rows<#item, 8x8xf32>) -> !gnn.rows<#item, 8x8xf32>
  gnn.return %b : !gnn.rows<#item, 8x8xf32>
}
