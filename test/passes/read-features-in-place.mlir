// RUN: gnnc-opt %s --read-features-in-place | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#second_hop = #gnn.set<sampled 1, #item>
#block = #gnn.set<sampled #link>
#src = #gnn.map<src #block>

// CHECK: #[[PATH:.*]] = #gnn.map<compose
// CHECK-LABEL: "one index leads from an edge to the table"
// CHECK: %[[X:.*]] = gnn.field "x" : !gnn.rows<#item, 64xf32>
// CHECK-NEXT: gnn.gather %[[X]] by #[[PATH]]
gnn.program predict whole "one index leads from an edge to the table" {
  %x = gnn.field "x" : !gnn.rows<#second_hop, 64xf32>
  %m = gnn.gather %x by #src : (!gnn.rows<#second_hop, 64xf32>) -> !gnn.rows<#block, 64xf32>
  gnn.result output "m" %m : !gnn.rows<#block, 64xf32>
}

// CHECK-LABEL: "a few numbers are copied"
// CHECK-NOT: gnn.gather
gnn.program predict whole "a few numbers are copied" {
  %x = gnn.field "x" : !gnn.rows<#second_hop, 2xf32>
  gnn.result output "x" %x : !gnn.rows<#second_hop, 2xf32>
}
