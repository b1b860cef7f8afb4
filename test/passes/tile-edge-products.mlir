// RUN: gnnc-opt %s --tile-edge-products | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!e = !gnn.rows<#link, 64xf32>
!w = !gnn.rows<64x64xf32>
!outer = !gnn.rows<#link, 64x64xf32>

// CHECK-LABEL: "a large product and its gradient"
// CHECK: gnn.product {{.*}} -> !gnn.rows<#link, 1x1x64xf32>
// CHECK-NOT: gnn.apply finite
// CHECK: gnn.outer_sum {{.*}} -> !gnn.rows<1x64x64xf32>
gnn.program train whole "a large product and its gradient" {
  %m = gnn.field "e" : !e
  %w = gnn.param "W" : !w
  %y = gnn.contract %m [0], %w [0, 1] to [1] : (!e, !w) -> !e
  %safe = gnn.apply finite %m : (!e) -> !e
  %each = gnn.contract %safe [0], %y [1] to [0, 1] : (!e, !e) -> !outer
  %g = gnn.total %each : (!outer) -> !w
  gnn.result gradient "W" %g : !w
}

// CHECK-LABEL: "a small one stays in registers"
// CHECK: gnn.contract
gnn.program predict whole "a small one stays in registers" {
  %m = gnn.field "e" : !gnn.rows<#link, 6xf32>
  %w = gnn.param "W" : !gnn.rows<6x64xf32>
  %y = gnn.contract %m [0], %w [0, 1] to [1] : (!gnn.rows<#link, 6xf32>, !gnn.rows<6x64xf32>) -> !e
  gnn.result output "y" %y : !e
}
