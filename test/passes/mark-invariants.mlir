// RUN: gnnc-opt %s --mark-invariants | FileCheck %s

#item = #gnn.set<nodes "item">
!n1 = !gnn.rows<#item, 1xf32>

// CHECK: gnn.apply tanh %{{.*}} {gnn.invariant}
// CHECK: gnn.apply mul %{{[0-9]+}}, %{{[0-9]+}} :
// CHECK: gnn.apply add %{{[0-9]+}}, %{{[0-9]+}} :
gnn.program evaluate whole {
  %x = gnn.field "x" : !n1
  %t = gnn.apply tanh %x : (!n1) -> !n1
  %mask = gnn.mask rate 0.5 stream 0 : !n1
  %random = gnn.apply mul %t, %mask : (!n1, !n1) -> !n1
  %b = gnn.param "b" : !n1
  %learned = gnn.apply add %t, %b : (!n1, !n1) -> !n1
  gnn.result loss_sum "0" %random : !n1
  gnn.result loss_sum "1" %learned : !n1
}
