// RUN: gnnc-opt %s --sink-linear-maps | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!n1 = !gnn.rows<#item, 1xf32>
!e1 = !gnn.rows<#link, 1xf32>
!w = !gnn.rows<64x64xf32>

// CHECK-LABEL: "a product and its bias leave the sum"
// CHECK: %[[M:.*]] = gnn.field
// CHECK: %[[SUM:.*]] = gnn.reduce sum %[[M]]
// CHECK: gnn.contract %[[SUM]]
// CHECK: %[[COUNT:.*]] = gnn.count #link_dst
// CHECK: gnn.apply mul %[[COUNT]]
gnn.program predict whole "a product and its bias leave the sum" {
  %m = gnn.field "e" : !e
  %w = gnn.param "W" : !w
  %b = gnn.param "b" : !gnn.rows<64xf32>
  %y = gnn.contract %m [0], %w [0, 1] to [1] : (!e, !w) -> !e
  %z = gnn.apply add %y, %b : (!e, !gnn.rows<64xf32>) -> !e
  %s = gnn.reduce sum %z by #dst : (!e) -> !n
  gnn.result output "s" %s : !n
}

// The factor may be infinite where a node has no edges.
// CHECK-LABEL: "a factor of the destination leaves behind a guard"
// CHECK: %[[F:.*]] = gnn.field "f"
// CHECK: %[[COUNT:.*]] = gnn.count #link_dst
// CHECK: %[[SAFE:.*]] = gnn.apply where %[[COUNT]], %[[F]]
// CHECK: %[[SUM:.*]] = gnn.reduce sum
// CHECK: gnn.apply mul %[[SUM]], %[[SAFE]]
gnn.program predict whole "a factor of the destination leaves behind a guard" {
  %m = gnn.field "e" : !e
  %f = gnn.field "f" : !n1
  %g = gnn.gather %f by #dst : (!n1) -> !e1
  %y = gnn.apply mul %g, %m : (!e1, !e) -> !e
  %s = gnn.reduce sum %y by #dst : (!e) -> !n
  gnn.result output "s" %s : !n
}

// CHECK-LABEL: "a maximum is not linear"
// CHECK: %[[Y:.*]] = gnn.contract
// CHECK: gnn.reduce max %[[Y]]
gnn.program predict whole "a maximum is not linear" {
  %m = gnn.field "e" : !e
  %w = gnn.param "W" : !w
  %y = gnn.contract %m [0], %w [0, 1] to [1] : (!e, !w) -> !e
  %s = gnn.reduce max %y by #dst : (!e) -> !n
  gnn.result output "s" %s : !n
}
