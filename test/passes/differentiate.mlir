// RUN: gnnc-opt %s --differentiate | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n1 = !gnn.rows<#item, 1xf32>
!e1 = !gnn.rows<#link, 1xf32>
!one = !gnn.rows<1xf32>

// CHECK-LABEL: "a gather and a sum trade places"
// CHECK: gnn.input loss_scale
// CHECK: %[[EACH:.*]] = gnn.gather %{{.*}} by #link_dst
// CHECK: %[[G:.*]] = gnn.reduce sum %[[EACH]] by #link_src
// CHECK: gnn.result gradient "h" %[[G]]
gnn.program train whole "a gather and a sum trade places" {
  %h = gnn.param "h" : !n1
  %m = gnn.gather %h by #src : (!n1) -> !e1
  %s = gnn.reduce sum %m by #dst : (!e1) -> !n1
  %l = gnn.total %s : (!n1) -> !one
  gnn.result loss "loss" %l : !one
}

// CHECK-LABEL: "a maximum keeps its winner"
// CHECK: %{{.*}}, %[[WINNER:.*]] = gnn.extremum max
// CHECK: %[[WON:.*]] = gnn.won %[[WINNER]]
// CHECK: gnn.apply where %[[WON]]
gnn.program train whole "a maximum keeps its winner" {
  %h = gnn.param "h" : !n1
  %m = gnn.gather %h by #src : (!n1) -> !e1
  %s = gnn.reduce max %m by #dst : (!e1) -> !n1
  %l = gnn.total %s : (!n1) -> !one
  gnn.result loss "loss" %l : !one
}

// CHECK-LABEL: "a zero gradient stays zero"
// CHECK: gnn.apply stop_gradient
// CHECK: gnn.apply chain
// CHECK: gnn.apply finite
// CHECK: gnn.result gradient "w"
// CHECK-NOT: gradient "frozen"
gnn.program train whole "a zero gradient stays zero" {
  %x = gnn.field "x" : !n1
  %frozen = gnn.param "frozen" : !one
  %w = gnn.param "w" : !one
  %stopped = gnn.apply stop_gradient %frozen : (!one) -> !one
  %y = gnn.apply mul %x, %w : (!n1, !one) -> !n1
  %z = gnn.apply add %y, %stopped : (!n1, !one) -> !n1
  %r = gnn.apply sqrt %z : (!n1) -> !n1
  %l = gnn.total %r : (!n1) -> !one
  gnn.result loss "loss" %l : !one
}

// CHECK-LABEL: "a joint program starts from seeds, and reaches fields"
// CHECK: %[[SEED:.*]] = gnn.input seed "y"
// CHECK-NOT: gnn.input
// CHECK: gnn.apply mul %[[SEED]]
// CHECK: gnn.result input_gradient "param w"
// CHECK-NEXT: gnn.result input_gradient "field item.x"
// CHECK-NEXT: }
gnn.program joint whole "a joint program starts from seeds, and reaches fields" {
  %x = gnn.field "x" : !n1
  %age = gnn.field "age" {from_times} : !n1
  %w = gnn.param "w" : !one
  %sum = gnn.apply add %x, %age : (!n1, !n1) -> !n1
  %y = gnn.apply mul %sum, %w : (!n1, !one) -> !n1
  gnn.result output "y" %y : !n1
}
