// RUN: gnnc-opt %s --order-contractions --simplify | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!nn = !gnn.rows<#item, 64x64xf32>
!ee = !gnn.rows<#link, 64x64xf32>
!w = !gnn.rows<64x64xf32>

// CHECK-LABEL: "an outer product that is summed and contracted is never made"
// CHECK-NOT: 64x64
// CHECK: gnn.reduce sum {{.*}} -> !gnn.rows<#item, 64xf32>
// CHECK-NOT: 64x64
gnn.program predict whole "an outer product that is summed and contracted is never made" {
  %q = gnn.field "q" : !n
  %k = gnn.field "k" : !n
  %v = gnn.field "v" : !n
  %ks = gnn.gather %k by #src : (!n) -> !e
  %vs = gnn.gather %v by #src : (!n) -> !e
  %kv = gnn.contract %ks [0], %vs [1] to [0, 1] : (!e, !e) -> !ee
  %s = gnn.reduce sum %kv by #dst : (!ee) -> !nn
  %y = gnn.contract %q [0], %s [0, 1] to [1] : (!n, !nn) -> !n
  gnn.result output "y" %y : !n
}

// CHECK-LABEL: "a chain that is in its best order stays"
// CHECK-NEXT: %[[X:.*]] = gnn.field
// CHECK-NEXT: %[[W:.*]] = gnn.param
// CHECK-NEXT: gnn.contract %[[X]] [0], %[[W]] [0, 1] to [1]
gnn.program predict whole "a chain that is in its best order stays" {
  %x = gnn.field "x" : !n
  %w = gnn.param "W" : !w
  %y = gnn.contract %x [0], %w [0, 1] to [1] : (!n, !w) -> !n
  gnn.result output "y" %y : !n
}
