// RUN: gnnc-opt %s --save-edge-scalars | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!n1 = !gnn.rows<#item, 1xf32>
!e1 = !gnn.rows<#link, 1xf32>

// CHECK-LABEL: "one walk reads the wide rows anyway"
// CHECK: %[[DOT:.*]] = gnn.fold
// CHECK: gnn.store %[[DOT]] "{{.*}}" walk #link_src
gnn.program predict whole "one walk reads the wide rows anyway" {
  %x = gnn.field "x" : !n
  %a = gnn.gather %x by #src : (!n) -> !e
  %b = gnn.gather %x by #dst : (!n) -> !e
  %ab = gnn.apply mul %a, %b : (!e, !e) -> !e
  %dot = gnn.fold sum %ab axis 0 : (!e) -> !e1
  %in = gnn.reduce sum %dot by #dst : (!e1) -> !n1
  %out = gnn.reduce sum %dot by #src : (!e1) -> !n1
  %wide = gnn.reduce sum %b by #src : (!e) -> !n
  gnn.result output "in" %in : !n1
  gnn.result output "out" %out : !n1
  gnn.result output "wide" %wide : !n
}

// CHECK-LABEL: "a single walk saves nothing"
// CHECK-NOT: gnn.store
gnn.program predict whole "a single walk saves nothing" {
  %x = gnn.field "x" : !n
  %a = gnn.gather %x by #src : (!n) -> !e
  %dot = gnn.fold sum %a axis 0 : (!e) -> !e1
  %in = gnn.reduce sum %dot by #dst : (!e1) -> !n1
  gnn.result output "in" %in : !n1
}
