// RUN: gnnc-opt %s --form-programs | FileCheck %s

#item = #gnn.set<nodes "item">
!n1 = !gnn.rows<#item, 1xf32>
!one = !gnn.rows<1xf32>

// CHECK-LABEL: gnn.program train whole
// CHECK-DAG: gnn.mask rate 5.000000e-01 stream 7
// CHECK-DAG: %[[Y:.*]] = gnn.field "y" {label}
// CHECK-DAG: gnn.apply ne %[[Y]], %[[Y]]
// CHECK-DAG: gnn.input train_mask
// CHECK: gnn.result loss "loss"
// CHECK: gnn.result next_statistic "norm.mean"
// CHECK: gnn.result next_statistic "norm.var"
// CHECK-LABEL: gnn.program evaluate whole
// CHECK-NOT: gnn.{{mask|total}}
// CHECK: gnn.result loss_sum "0"
// CHECK-LABEL: gnn.program predict whole
// CHECK-NOT: gnn.{{mask|total|field "y"}}
// CHECK: gnn.result output "h"
// CHECK-LABEL: gnn.program predict_in_training whole
// CHECK: gnn.mask
// CHECK: gnn.total
gnn.model labels ["item.y"] {
  %x = gnn.field "x" : !n1
  %d = gnn.dropout %x rate 0.5 stream 7 : (!n1) -> !n1
  %h = gnn.batch_norm "norm" %d : (!n1) -> !n1
  gnn.output "h" %h : !n1
  %y = gnn.field "y" : !n1
  %error = gnn.apply sub %h, %y : (!n1, !n1) -> !n1
  %one = gnn.constant [1.0] : !one
  gnn.loss %error, %one : !n1, !one
}
