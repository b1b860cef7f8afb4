// RUN: gnnc-opt %s --stabilize | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#dst = #gnn.map<dst #link>
!e1 = !gnn.rows<#link, 1xf32>
!n1 = !gnn.rows<#item, 1xf32>
!s1 = !gnn.rows<1xf32>

// CHECK-LABEL: "of_softmax"
// CHECK-NOT: gnn.softmax
// CHECK: gnn.apply exp_sub
// CHECK: gnn.apply log1p
// CHECK-NOT: gnn.apply log %
gnn.program predict whole "of_softmax" {
  %s = gnn.field "s" : !e1
  %a = gnn.softmax %s by #dst : (!e1) -> !e1
  %l = gnn.apply log %a : (!e1) -> !e1
  gnn.result output "l" %l : !e1
}

// CHECK-LABEL: "of_one_plus_exp"
// CHECK-NEXT: %[[X:.*]] = gnn.field
// CHECK-NEXT: %[[L:.*]] = gnn.apply softplus %[[X]]
// CHECK-NEXT: gnn.result output "l" %[[L]]
gnn.program predict whole "of_one_plus_exp" {
  %x = gnn.field "x" : !n1
  %one = gnn.constant [1.0] : !s1
  %e = gnn.apply exp %x : (!n1) -> !n1
  %s = gnn.apply add %one, %e : (!s1, !n1) -> !n1
  %l = gnn.apply log %s : (!n1) -> !n1
  gnn.result output "l" %l : !n1
}

// A term that may be negative has no logarithm of its own.
// CHECK-LABEL: "of_any_sign"
// CHECK: %[[S:.*]] = gnn.apply add
// CHECK-NEXT: gnn.apply log %[[S]]
gnn.program predict whole "of_any_sign" {
  %x = gnn.field "x" : !n1
  %e = gnn.apply exp %x : (!n1) -> !n1
  %s = gnn.apply add %x, %e : (!n1, !n1) -> !n1
  %l = gnn.apply log %s : (!n1) -> !n1
  gnn.result output "l" %l : !n1
}
