// RUN: gnnc-opt %s --group-relations | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
#kinds = #gnn.set<range 5>
#rel = #gnn.map<field "rel", #link, #kinds>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!each = !gnn.rows<#kinds, 64x64xf32>
!picked = !gnn.rows<#link, 64x64xf32>

// CHECK-LABEL: "a sum groups by destination"
// CHECK: %[[W:.*]] = gnn.gather %{{.*}} by #combinations_link_dst_link_rel_second
// CHECK: %[[PAIRS:.*]] = gnn.reduce sum %{{.*}} by #combinations_link_dst_link_rel_combination_of
// CHECK: %[[Y:.*]] = gnn.contract %[[PAIRS]] [0], %[[W]]
// CHECK: gnn.reduce sum %[[Y]] by #combinations_link_dst_link_rel_first
gnn.program predict whole "a sum groups by destination" {
  %m = gnn.field "e" : !e
  %all = gnn.param "W" : !each
  %w = gnn.gather %all by #rel : (!each) -> !picked
  %y = gnn.contract %m [0], %w [0, 1] to [1] : (!e, !picked) -> !e
  %s = gnn.reduce sum %y by #dst : (!e) -> !n
  gnn.result output "s" %s : !n
}

// CHECK-LABEL: "anything else groups by source"
// CHECK: %[[H:.*]] = gnn.gather %{{.*}} by #combinations_link_src_link_rel_first
// CHECK: %[[Y:.*]] = gnn.contract %[[H]]
// CHECK: %[[M:.*]] = gnn.gather %[[Y]] by #combinations_link_src_link_rel_combination_of
// CHECK: gnn.reduce max %[[M]]
gnn.program predict whole "anything else groups by source" {
  %x = gnn.field "x" : !n
  %all = gnn.param "W" : !each
  %w = gnn.gather %all by #rel : (!each) -> !picked
  %m = gnn.gather %x by #src : (!n) -> !e
  %y = gnn.contract %m [0], %w [0, 1] to [1] : (!e, !picked) -> !e
  %s = gnn.reduce max %y by #dst : (!e) -> !n
  gnn.result output "s" %s : !n
}
