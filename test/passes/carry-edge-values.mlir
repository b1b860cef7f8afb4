// RUN: gnnc-opt %s --carry-edge-values | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!w = !gnn.rows<64x64xf32>

// CHECK-LABEL: "a later layer reads it"
// CHECK: %[[E:.*]] = gnn.contract
// CHECK: gnn.store %[[E]] "it is carried to a later layer"
gnn.program predict whole "a later layer reads it" {
  %raw = gnn.field "e" : !e
  %w = gnn.param "W" : !w
  %e = gnn.contract %raw [0], %w [0, 1] to [1] : (!e, !w) -> !e
  %h = gnn.reduce max %e by #dst : (!e) -> !n
  %m = gnn.gather %h by #src : (!n) -> !e
  %next = gnn.apply mul %m, %e : (!e, !e) -> !e
  %s = gnn.reduce max %next by #dst : (!e) -> !n
  gnn.result output "s" %s : !n
}

// CHECK-LABEL: "its own layer computes it again"
// CHECK-NOT: gnn.store
gnn.program predict whole "its own layer computes it again" {
  %raw = gnn.field "e" : !e
  %w = gnn.param "W" : !w
  %e = gnn.contract %raw [0], %w [0, 1] to [1] : (!e, !w) -> !e
  %h = gnn.reduce max %e by #dst : (!e) -> !n
  %m = gnn.gather %h by #dst : (!n) -> !e
  %next = gnn.apply sub %m, %e : (!e, !e) -> !e
  %s = gnn.reduce sum %next by #dst : (!e) -> !n
  gnn.result output "s" %s : !n
}
