// RUN: gnnc-opt %s --hoist-node-work | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!w = !gnn.rows<64x64xf32>

// CHECK-LABEL: "a product of one end runs on the nodes"
// CHECK: %[[Y:.*]] = gnn.contract {{.*}} -> !gnn.rows<#item, 64xf32>
// CHECK: %[[T:.*]] = gnn.apply tanh %[[Y]]
// CHECK: gnn.gather %[[T]] by #link_src
gnn.program predict whole "a product of one end runs on the nodes" {
  %x = gnn.field "x" : !n
  %w = gnn.param "W" : !w
  %m = gnn.gather %x by #src : (!n) -> !e
  %y = gnn.contract %m [0], %w [0, 1] to [1] : (!e, !w) -> !e
  %t = gnn.apply tanh %y : (!e) -> !e
  gnn.result output "t" %t : !e
}

// CHECK-LABEL: "terms of one end are brought together"
// CHECK: %[[SUM:.*]] = gnn.apply add {{.*}} -> !gnn.rows<#item, 64xf32>
// CHECK: gnn.gather %[[SUM]] by #link_src
// CHECK: gnn.apply add {{.*}} -> !gnn.rows<#link, 64xf32>
// CHECK-NEXT: gnn.result
gnn.program predict whole "terms of one end are brought together" {
  %x = gnn.field "x" : !n
  %z = gnn.field "z" : !n
  %a = gnn.gather %x by #src : (!n) -> !e
  %b = gnn.gather %x by #dst : (!n) -> !e
  %c = gnn.gather %z by #src : (!n) -> !e
  %0 = gnn.apply add %a, %b : (!e, !e) -> !e
  %1 = gnn.apply add %0, %c : (!e, !e) -> !e
  gnn.result output "m" %1 : !e
}

// CHECK-LABEL: "dropout on edges stays"
// CHECK: gnn.apply mul {{.*}} -> !gnn.rows<#link, 64xf32>
gnn.program predict whole "dropout on edges stays" {
  %x = gnn.field "x" : !n
  %m = gnn.gather %x by #src : (!n) -> !e
  %mask = gnn.mask rate 0.5 stream 0 : !e
  %d = gnn.apply mul %m, %mask : (!e, !e) -> !e
  gnn.result output "d" %d : !e
}
