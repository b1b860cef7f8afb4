// RUN: gnnc-opt %s --differentiate --fuse-kernels --split-backward | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>

// The sum is saved. What is on the edges is computed again.
// CHECK-LABEL: gnn.function forward whole (
// CHECK-NEXT: = field "x" : {{.*}}) -> (
// CHECK-NEXT: output "y" : !gnn.rows<#item, 64xf32>,
// CHECK-NEXT: saved "0" : !gnn.rows<#item, 64xf32>) {
// CHECK-NOT: gnn.apply cos
// CHECK-LABEL: gnn.function backward whole (
// CHECK-DAG: = saved "0" : !gnn.rows<#item, 64xf32>
// CHECK-DAG: = seed "y" : !gnn.rows<#item, 64xf32>
// CHECK-DAG: = field "x"
// CHECK: input_gradient "field item.x" : !gnn.rows<#item, 64xf32>) {
// CHECK: walk #link_src
// CHECK: gnn.apply cos
gnn.program joint whole {
  %x = gnn.field "x" : !n
  %m = gnn.gather %x by #src : (!n) -> !e
  %t = gnn.apply sin %m : (!e) -> !e
  %sum = gnn.reduce sum %t by #dst : (!e) -> !n
  %y = gnn.apply sigmoid %sum : (!n) -> !n
  gnn.result output "y" %y : !n
}
