// RUN: gnnc-opt %s --select-products | FileCheck %s

#item = #gnn.set<nodes "item">
!n = !gnn.rows<#item, 64xf32>
!n1 = !gnn.rows<#item, 1xf32>
!w = !gnn.rows<64x64xf32>

// CHECK-LABEL: "a product on nodes is dense"
// CHECK: %[[T:.*]] = gnn.transpose
// CHECK: %[[W:.*]] = gnn.reshape %[[T]]
// CHECK: gnn.product %{{.*}}, %[[W]]
gnn.program predict whole "a product on nodes is dense" {
  %x = gnn.field "x" : !n
  %w = gnn.param "W" : !w
  %y = gnn.contract %x [1], %w [0, 1] to [0] : (!n, !w) -> !n
  gnn.result output "y" %y : !n
}

// CHECK-LABEL: "a dot product is a fold"
// CHECK: %[[TERMS:.*]] = gnn.apply mul
// CHECK: gnn.fold sum %[[TERMS]] axis 0
gnn.program predict whole "a dot product is a fold" {
  %x = gnn.field "x" : !n
  %a = gnn.param "a" : !gnn.rows<64xf32>
  %y = gnn.contract %x [0], %a [0] to [] : (!n, !gnn.rows<64xf32>) -> !n1
  gnn.result output "y" %y : !n1
}

// CHECK-LABEL: "a product of two weights is dense too"
// CHECK: gnn.product {{.*}} -> !gnn.rows<#{{range.*}}, 1x1x64xf32>
gnn.program predict whole "a product of two weights is dense too" {
  %a = gnn.param "A" : !w
  %b = gnn.param "B" : !w
  %y = gnn.contract %a [0, 1], %b [1, 2] to [0, 2] : (!w, !w) -> !w
  gnn.result output "y" %y : !w
}

// CHECK-LABEL: "a long product with two results is a fold"
// CHECK: %[[TERMS:.*]] = gnn.apply mul
// CHECK: gnn.fold sum %[[TERMS]] axis 0
gnn.program predict whole "a long product with two results is a fold" {
  %x = gnn.field "x" : !n
  %w = gnn.param "W" : !gnn.rows<64x2xf32>
  %y = gnn.contract %x [0], %w [0, 1] to [1] : (!n, !gnn.rows<64x2xf32>) -> !gnn.rows<#item, 2xf32>
  gnn.result output "y" %y : !gnn.rows<#item, 2xf32>
}
