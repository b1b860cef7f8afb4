// RUN: gnnc-opt %s --fuse-kernels | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>

// CHECK-LABEL: "message, two reducers and update"
// CHECK: gnn.kernel rows (%{{.*}}) domain #item walk #link_dst
// CHECK: gnn.gather
// CHECK: gnn.apply tanh
// CHECK: gnn.reduce sum
// CHECK: gnn.reduce max
// CHECK: %[[OUT:.*]] = gnn.apply add
// CHECK: gnn.yield %[[OUT]] :
// CHECK-NOT: gnn.kernel
gnn.program predict whole "message, two reducers and update" {
  %x = gnn.field "x" : !n
  %m = gnn.gather %x by #src : (!n) -> !e
  %t = gnn.apply tanh %m : (!e) -> !e
  %sum = gnn.reduce sum %t by #dst : (!e) -> !n
  %max = gnn.reduce max %t by #dst : (!e) -> !n
  %out = gnn.apply add %sum, %max : (!n, !n) -> !n
  gnn.result output "out" %out : !n
}

// CHECK-LABEL: "each walk computes the edge value again"
// CHECK: walk #link_dst
// CHECK: gnn.apply tanh
// CHECK: gnn.yield %{{.*}} : !gnn.rows<#item, 64xf32>
// CHECK: walk #link_src attributes {apart_because = "it sends a reduction's result back to the edges"}
// CHECK: gnn.apply tanh
gnn.program predict whole "each walk computes the edge value again" {
  %e = gnn.field "e" : !e
  %t = gnn.apply tanh %e : (!e) -> !e
  %sum = gnn.reduce sum %t by #dst : (!e) -> !n
  %back = gnn.gather %sum by #dst : (!n) -> !e
  %m = gnn.apply mul %back, %t : (!e, !e) -> !e
  %out = gnn.reduce sum %m by #src : (!e) -> !n
  gnn.result output "out" %out : !n
}

!wide = !gnn.rows<#item, 5000xf32>
!wides = !gnn.rows<#link, 5000xf32>

// CHECK-LABEL: "a row too wide for registers is fused too"
// CHECK: gnn.kernel rows
// CHECK: gnn.apply tanh
// CHECK: gnn.reduce sum
// CHECK-NOT: gnn.kernel
gnn.program predict whole "a row too wide for registers is fused too" {
  %x = gnn.field "x" : !wide
  %m = gnn.gather %x by #src : (!wide) -> !wides
  %t = gnn.apply tanh %m : (!wides) -> !wides
  %s = gnn.reduce sum %t by #dst : (!wides) -> !wide
  gnn.result output "s" %s : !wide
}
