// RUN: gnnc-opt %s --assign-precision | FileCheck %s

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 64xf32>
!e = !gnn.rows<#link, 64xf32>
!n1 = !gnn.rows<#item, 1xf32>

// The feature and the mean take 16 bits. The count, the sum that is yet to be
// divided, the single number and the result do not.
// CHECK: = field "x" : !gnn.rows<#item, 64xbf16>
// CHECK: gnn.count #link_dst : !gnn.rows<#item, 1xf32>
// CHECK: } : {{.*}} -> (!gnn.rows<#item, 64xbf16>, !gnn.rows<#item, 64xf32>, !gnn.rows<#item, 1xf32>)
// CHECK: } : {{.*}} -> !gnn.rows<#item, 64xf32>
gnn.function predict whole (%x = field "x" : !n) -> (output "out" : !n) {
  %count = gnn.count #dst : !n1
  %k:3 = gnn.kernel rows (%x, %count) domain #item walk #dst {
  ^bb0(%h: !n, %c: !n1):
    %m = gnn.gather %h by #src : (!n) -> !e
    %sum = gnn.reduce sum %m by #dst : (!e) -> !n
    %mean = gnn.apply div %sum, %c : (!n, !n1) -> !n
    %scale = gnn.apply rsqrt %c : (!n1) -> !n1
    gnn.yield %mean, %sum, %scale : !n, !n, !n1
  } : (!n, !n1) -> (!n, !n, !n1)
  %out = gnn.kernel rows (%k#0, %k#1, %k#2) domain #item {
  ^bb0(%a: !n, %b: !n, %c: !n1):
    %r = gnn.apply where %c, %a, %b : (!n1, !n, !n) -> !n
    gnn.yield %r : !n
  } : (!n, !n, !n1) -> !n
  gnn.return %out : !n
}
