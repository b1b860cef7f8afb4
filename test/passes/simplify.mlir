// RUN: gnnc-opt %s --simplify | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
#both = #gnn.set<undirected #link>
#origin = #gnn.map<origin #both>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!w = !gnn.rows<64x64xf32>

// CHECK-LABEL: "a square is a product"
// CHECK: gnn.apply mul %[[X:.*]], %[[X]]
gnn.program predict whole "a square is a product" {
  %x = gnn.field "x" : !n
  %two = gnn.constant [2.0] : !gnn.rows<1xf32>
  %y = gnn.apply pow %x, %two : (!n, !gnn.rows<1xf32>) -> !n
  gnn.result output "y" %y : !n
}

// CHECK-LABEL: "two products of one value are one"
// CHECK: gnn.apply sub {{.*}} -> !gnn.rows<64x64xf32>
// CHECK-NEXT: gnn.contract
// CHECK-NEXT: gnn.result
gnn.program predict whole "two products of one value are one" {
  %x = gnn.field "x" : !n
  %a = gnn.param "A" : !w
  %b = gnn.param "B" : !w
  %0 = gnn.contract %x [0], %a [0, 1] to [1] : (!n, !w) -> !n
  %1 = gnn.contract %x [0], %b [0, 1] to [1] : (!n, !w) -> !n
  %2 = gnn.apply sub %0, %1 : (!n, !n) -> !n
  gnn.result output "y" %2 : !n
}

// CHECK-LABEL: "a derived edge computes what it inherits"
// CHECK: %[[M:.*]] = gnn.gather %{{.*}} by #undirected_link_origin_link_src
// CHECK: gnn.apply tanh %[[M]] {{.*}} -> !gnn.rows<#undirected_link, 64xf32>
gnn.program predict whole "a derived edge computes what it inherits" {
  %x = gnn.field "x" : !n
  %m = gnn.gather %x by #src : (!n) -> !e
  %t = gnn.apply tanh %m : (!e) -> !e
  %u = gnn.gather %t by #origin : (!e) -> !gnn.rows<#both, 64xf32>
  gnn.result output "u" %u : !gnn.rows<#both, 64xf32>
}
