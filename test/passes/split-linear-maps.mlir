// RUN: gnnc-opt %s --split-linear-maps | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!both = !gnn.rows<#link, 128xf32>

// CHECK-LABEL: "concat and difference"
// CHECK-DAG: %[[TOP:.*]] = gnn.slice %{{.*}} axis 0 from 0
// CHECK-DAG: %[[BOTTOM:.*]] = gnn.slice %{{.*}} axis 0 from 64
// CHECK-DAG: %[[SRC:.*]] = gnn.gather %{{.*}} by #link_src
// CHECK-DAG: %[[DST:.*]] = gnn.gather %{{.*}} by #link_dst
// CHECK-DAG: gnn.contract %[[DST]] [0], %[[TOP]]
// CHECK-DAG: %[[A:.*]] = gnn.contract %[[SRC]] [0], %[[BOTTOM]]
// CHECK-DAG: %[[B:.*]] = gnn.contract %[[DST]] [0], %[[BOTTOM]]
// CHECK: gnn.apply sub %[[A]], %[[B]]
gnn.program predict whole "concat and difference" {
  %x = gnn.field "x" : !n
  %w = gnn.param "W" : !gnn.rows<128x64xf32>
  %s = gnn.gather %x by #src : (!n) -> !e
  %d = gnn.gather %x by #dst : (!n) -> !e
  %gap = gnn.apply sub %s, %d : (!e, !e) -> !e
  %c = gnn.concat %d, %gap axis 0 : (!e, !e) -> !both
  %y = gnn.contract %c [0], %w [0, 1] to [1] : (!both, !gnn.rows<128x64xf32>) -> !e
  gnn.result output "y" %y : !e
}

!pos = !gnn.rows<#item, 3xf32>
!gap = !gnn.rows<#link, 3xf32>

// Gathering two wide rows would cost more than the product, and lose digits.
// CHECK-LABEL: "a narrow difference stays"
// CHECK: %[[GAP:.*]] = gnn.apply sub
// CHECK: gnn.contract %[[GAP]]
gnn.program predict whole "a narrow difference stays" {
  %x = gnn.field "pos" : !pos
  %w = gnn.param "W" : !gnn.rows<3x64xf32>
  %s = gnn.gather %x by #src : (!pos) -> !gap
  %d = gnn.gather %x by #dst : (!pos) -> !gap
  %gap = gnn.apply sub %s, %d : (!gap, !gap) -> !gap
  %y = gnn.contract %gap [0], %w [0, 1] to [1] : (!gap, !gnn.rows<3x64xf32>) -> !e
  gnn.result output "y" %y : !e
}
