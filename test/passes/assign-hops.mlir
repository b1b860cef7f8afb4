// RUN: gnnc-opt %s --assign-hops | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n1 = !gnn.rows<#item, 1xf32>
!e1 = !gnn.rows<#link, 1xf32>
!one = !gnn.rows<1xf32>

// The hidden value is computed once, at hop 1, and hop 0 reads its first rows.
// CHECK: module attributes {gnn.not_sampled_because = "a softmax is used over other edges
// CHECK: gnn.model {{.*}} {seeds = #[[SEEDS:[a-z_0-9]*]]}
// CHECK-NEXT: gnn.field "x" : !gnn.rows<#sampled_item_2{{_?}}, 1xf32>
// CHECK-NEXT: gnn.gather %{{.*}} by #sampled_link_1_src
// CHECK-NEXT: %[[H:.*]] = gnn.reduce sum %{{.*}} by #sampled_link_1_dst
// CHECK-NEXT: gnn.gather %[[H]] by #sampled_reverse_link_0_src
// CHECK-NEXT: gnn.reduce sum %{{.*}} by #sampled_reverse_link_0_dst
// CHECK-NEXT: gnn.gather %[[H]] by #sampled_item_0_prefix
gnn.model labels [] {
  %x = gnn.field "x" : !n1
  %m = gnn.gather %x by #src : (!n1) -> !e1
  %h = gnn.reduce sum %m by #dst : (!e1) -> !n1
  %back = gnn.gather %h by #dst : (!n1) -> !e1
  %s = gnn.reduce sum %back by #src : (!e1) -> !n1
  %out = gnn.apply add %s, %h : (!n1, !n1) -> !n1
  %one = gnn.constant [1.0] : !one
  gnn.loss %out, %one : !n1, !one
}

// CHECK: gnn.softmax
// CHECK-NOT: seeds
gnn.model labels [] {
  %score = gnn.field "s" : !e1
  %a = gnn.softmax %score by #dst : (!e1) -> !e1
  %s = gnn.reduce sum %a by #src : (!e1) -> !n1
  %one = gnn.constant [1.0] : !one
  gnn.loss %s, %one : !n1, !one
}
