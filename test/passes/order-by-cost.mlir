// RUN: gnnc-opt %s --order-by-cost | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!e1 = !gnn.rows<#link, 1xf32>
!w = !gnn.rows<64x64xf32>
!n8 = !gnn.rows<#item, 8xf32>

// CHECK-LABEL: "a narrowing product goes first"
// CHECK: gnn.contract
// CHECK: gnn.reduce sum {{.*}} -> !gnn.rows<#item, 8xf32>
gnn.program predict whole "a narrowing product goes first" {
  %h = gnn.param "h" : !n
  %w = gnn.param "W" : !gnn.rows<64x8xf32>
  %m = gnn.gather %h by #src : (!n) -> !e
  %s = gnn.reduce sum %m by #dst : (!e) -> !n
  %y = gnn.contract %s [0], %w [0, 1] to [1] : (!n, !gnn.rows<64x8xf32>) -> !n8
  gnn.result output "y" %y : !n8
}

// CHECK-LABEL: "data is aggregated first, once"
// CHECK: %[[SUM:.*]] = gnn.reduce sum
// CHECK: gnn.contract %[[SUM]]
gnn.program predict whole "data is aggregated first, once" {
  %x = gnn.field "x" : !n
  %weight = gnn.field "w" : !e1
  %w = gnn.param "W" : !w
  %y = gnn.contract %x [0], %w [0, 1] to [1] : (!n, !w) -> !n
  %m = gnn.gather %y by #src : (!n) -> !e
  %scaled = gnn.apply mul %weight, %m : (!e1, !e) -> !e
  %s = gnn.reduce sum %scaled by #dst : (!e) -> !n
  gnn.result output "s" %s : !n
}
