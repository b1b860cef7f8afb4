// RUN: gnnc-opt %s --factor-scores | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#scored = #gnn.set<links #link>
#src = #gnn.map<src #scored>
#dst = #gnn.map<dst #scored>
!n = !gnn.rows<#item, 8xf32>
!e = !gnn.rows<#scored, 8xf32>
!one = !gnn.rows<#scored, 1xf32>

// The score is linear in the destination, and curved in the source.
// CHECK-LABEL: gnn.program products whole
// CHECK: gnn.result output "products" {{.*}}64xf32>
// CHECK-LABEL: gnn.program factors whole
// CHECK: %[[H:.*]] = gnn.param "h"
// CHECK-NOT: "src.
// CHECK: gnn.result output "dst.query" {{.*}}8xf32>
// CHECK-NEXT: gnn.result output "dst.candidates" %[[H]]
// CHECK-LABEL: gnn.program score whole
gnn.program score whole {
  %h = gnn.param "h" : !n
  %from = gnn.gather %h by #src : (!n) -> !e
  %bent = gnn.apply tanh %from : (!e) -> !e
  %to = gnn.gather %h by #dst : (!n) -> !e
  %both = gnn.apply mul %bent, %to : (!e, !e) -> !e
  %score = gnn.fold sum %both axis 0 : (!e) -> !one
  gnn.result output "score" %score : !one
}
