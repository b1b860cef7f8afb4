// RUN: gnnc-opt %s --expand-gradients | FileCheck %s --implicit-check-not=gnn.gradient --implicit-check-not=gnn.variable

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
!n = !gnn.rows<#item, 3xf32>
!e = !gnn.rows<#link, 3xf32>

// CHECK-LABEL: "a gather's derivative is a sum"
// CHECK: %[[SLOPE:.*]] = gnn.apply cos
// CHECK: gnn.reduce sum
// CHECK: gnn.result output "g"
gnn.program predict whole "a gather's derivative is a sum" {
  %raw = gnn.field "x" : !n
  %x = gnn.variable %raw number 0 : (!n) -> !n
  %m = gnn.gather %x by #src : (!n) -> !e
  %y = gnn.apply sin %m : (!e) -> !e
  %g = gnn.gradient %y in %x : (!e, !n) -> !n
  gnn.result output "g" %g : !n
}

// CHECK-LABEL: "an equal value does not count"
// CHECK-NOT: gnn.apply cos
// CHECK: gnn.result output "g"
gnn.program predict whole "an equal value does not count" {
  %raw = gnn.field "x" : !n
  %x = gnn.variable %raw number 0 : (!n) -> !n
  %y = gnn.apply sin %raw : (!n) -> !n
  %g = gnn.gradient %y in %x : (!n, !n) -> !n
  gnn.result output "g" %g : !n
}
