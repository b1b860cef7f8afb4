// RUN: gnnc-opt %s --fuse-softmax | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!n1 = !gnn.rows<#item, 1xf32>
!e1 = !gnn.rows<#link, 1xf32>

// The last sum needs the finished maximum, so it takes a walk of its own.
// CHECK-DAG: %[[S:.*]] = gnn.field "s"
// CHECK-DAG: %[[V:.*]] = gnn.field "v"
// CHECK-DAG: %[[ONE:.*]] = gnn.constant [1.000000e+00]
// CHECK: gnn.softmax_sum %[[S]][%[[ONE]], %[[V]]] by #link_dst
// CHECK-NOT: gnn.reduce max
// CHECK: gnn.reduce sum
// CHECK-NOT: gnn.reduce
gnn.program predict whole {
  %s = gnn.field "s" : !e1
  %v = gnn.field "v" : !e
  %max = gnn.reduce max %s by #dst : (!e1) -> !n1
  %top = gnn.gather %max by #dst : (!n1) -> !e1
  %p = gnn.apply exp_diff %s, %top : (!e1, !e1) -> !e1
  %z = gnn.reduce sum %p by #dst : (!e1) -> !n1
  %pv = gnn.apply mul %p, %v : (!e1, !e) -> !e
  %u = gnn.reduce sum %pv by #dst : (!e) -> !n
  %pp = gnn.apply mul %p, %p : (!e1, !e1) -> !e1
  %squares = gnn.reduce sum %pp by #dst : (!e1) -> !n1
  gnn.result output "z" %z : !n1
  gnn.result output "u" %u : !n
  gnn.result output "squares" %squares : !n1
}
