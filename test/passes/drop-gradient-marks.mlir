// RUN: gnnc-opt %s --drop-gradient-marks | FileCheck %s --implicit-check-not=gnn.apply

!one = !gnn.rows<1xf32>

// CHECK: %[[A:.*]] = gnn.param "a"
// CHECK-NEXT: gnn.result output "y" %[[A]]
gnn.program predict whole {
  %a = gnn.param "a" : !one
  %b = gnn.param "b" : !one
  %stopped = gnn.apply stop_gradient %a : (!one) -> !one
  %y = gnn.apply surrogate %stopped, %b : (!one, !one) -> !one
  gnn.result output "y" %y : !one
}

// CHECK: %[[G:.*]] = gnn.param "g"
// CHECK: %[[QUOTIENT:.*]] = gnn.apply div %[[G]]
// CHECK: gnn.apply where %[[G]], %[[QUOTIENT]]
gnn.program predict whole {
  %g = gnn.param "g" : !one
  %x = gnn.param "x" : !one
  %y = gnn.apply chain_div %g, %x : (!one, !one) -> !one
  gnn.result output "y" %y : !one
}
