// RUN: gnnc-opt %s --expand-softmax | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!e1 = !gnn.rows<#link, 1xf32>

// CHECK: %[[S:.*]] = gnn.field
// CHECK: gnn.reduce max %[[S]]
// CHECK: gnn.apply stop_gradient
// CHECK: %[[P:.*]] = gnn.apply exp_diff %[[S]]
// CHECK: gnn.reduce sum %[[P]]
// CHECK: gnn.apply div %[[P]]
gnn.program predict whole {
  %s = gnn.field "s" : !e1
  %a = gnn.softmax %s by #dst : (!e1) -> !e1
  gnn.result output "a" %a : !e1
}
