// RUN: gnnc-opt %s | gnnc-opt | FileCheck %s
// RUN: gnnc-opt %s --mlir-print-op-generic | gnnc-opt | FileCheck %s

// CHECK-DAG: #link = #gnn.set<edges "link", #item, #item>
// CHECK-DAG: #self_loops_link = #gnn.set<self_loops #link>
// CHECK-DAG: = #gnn.set<range 5>
// CHECK-DAG: = #gnn.set<combinations #link_dst, #link_rel>
// CHECK-DAG: = #gnn.set<sampled 2, #item>
// CHECK-DAG: = #gnn.map<compose #self_loops_link_origin, #link_rel>
#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
#kinds = #gnn.set<range 5>
#rel = #gnn.map<field "rel", #link, #kinds>
#looped = #gnn.set<self_loops #link>
#combinations = #gnn.set<combinations #dst, #rel>
#combination_of = #gnn.map<combination_of #combinations>
#second_hop = #gnn.set<sampled 2, #item>
#inherited = #gnn.map<compose #gnn.map<origin #looped>, #rel>
!n = !gnn.rows<#item, 8xf32>
!e = !gnn.rows<#link, 8xf32>
!n1 = !gnn.rows<#item, 1xf32>
!one = !gnn.rows<1xf32>

// CHECK-LABEL: gnn.model labels ["item.y"]
gnn.model labels ["item.y"] {
  // CHECK: gnn.constant [5.000000e-01] : !gnn.rows<1xf32>
  %half = gnn.constant [0.5] : !one
  // CHECK: gnn.constant [0xFFF0000000000000, 0.123456789]
  %exact = gnn.constant [0xFFF0000000000000, 0.123456789] : !gnn.rows<2xf32>
  // CHECK: gnn.field "x" : !gnn.rows<#item, 8xf32>
  %x = gnn.field "x" : !n
  // CHECK: gnn.param "W"
  %w = gnn.param "W" : !gnn.rows<8x8xf32>
  // CHECK: gnn.statistic "mean"
  %mean = gnn.statistic "mean" : !gnn.rows<8xf32>
  // CHECK: gnn.count unsampled #link_dst
  %degree = gnn.count unsampled #dst : !n1
  %each = gnn.count #combination_of : !gnn.rows<#combinations, 1xf32>
  %sampled = gnn.field "x" : !gnn.rows<#second_hop, 8xf32>
  // CHECK: gnn.index #self_loops_link_origin_link_rel
  %kind = gnn.index #inherited : !gnn.rows<#looped, 1xf32>
  // CHECK: gnn.contract %{{.*}} [0], %{{.*}} [0, 1] to [1]
  %h = gnn.contract %x [0], %w [0, 1] to [1] : (!n, !gnn.rows<8x8xf32>) -> !n
  // CHECK: gnn.gather %{{.*}} by #link_src
  %m = gnn.gather %h by #src : (!n) -> !e
  // CHECK: gnn.softmax %{{.*}} by #link_dst
  %a = gnn.softmax %m by #dst : (!e) -> !e
  // CHECK: gnn.reduce max %{{.*}} by #link_dst
  %s = gnn.reduce max %a by #dst : (!e) -> !n
  // CHECK: gnn.dropout %{{.*}} rate 2.500000e-01 stream 3
  %d = gnn.dropout %s rate 0.25 stream 3 : (!n) -> !n
  // CHECK: gnn.batch_norm "norm"
  %b = gnn.batch_norm "norm" %d : (!n) -> !n
  // CHECK: gnn.apply leaky_relu
  %r = gnn.apply leaky_relu %b, %half : (!n, !one) -> !n
  // CHECK: gnn.reshape
  %z = gnn.reshape %r : (!n) -> !gnn.rows<#item, 2x4xf32>
  // CHECK: gnn.transpose %{{.*}} [1, 0]
  %t = gnn.transpose %z [1, 0] : (!gnn.rows<#item, 2x4xf32>) -> !gnn.rows<#item, 4x2xf32>
  // CHECK: gnn.fold min %{{.*}} axis 0
  %f = gnn.fold min %r axis 0 : (!n) -> !n1
  // CHECK: gnn.concat %{{.*}}, %{{.*}} axis 0
  %c = gnn.concat %r, %half axis 0 : (!n, !one) -> !gnn.rows<#item, 9xf32>
  // CHECK: gnn.slice %{{.*}} axis 0 from 1
  %l = gnn.slice %c axis 0 from 1 : (!gnn.rows<#item, 9xf32>) -> !n
  // CHECK: gnn.broadcast
  %all = gnn.broadcast %half : (!one) -> !e
  // CHECK: gnn.total
  %sum = gnn.total %f : (!n1) -> !one
  %table = gnn.param "table" : !gnn.rows<5x8xf32>
  // CHECK: gnn.regroup
  %rows = gnn.regroup %table : (!gnn.rows<5x8xf32>) -> !gnn.rows<#kinds, 8xf32>
  // CHECK: gnn.output "h"
  gnn.output "h" %l : !n
  // CHECK: gnn.loss
  gnn.loss %f, %half : !n1, !one
  // CHECK: gnn.require "it is 0" %{{.*}}, %
  gnn.require "it is 0" %f, %f : !n1, !n1
  // CHECK: gnn.metric "fit" = "accuracy"
  gnn.metric "fit" = "accuracy" %l, %f {categories = 8} : !n, !n1
}

!tile = !gnn.rows<#link, 1x1x8xf32>
!weight = !gnn.rows<#kinds, 1x8x8xf32>

// CHECK-LABEL: gnn.program train sampled of #sampled_item_2 "a title"
gnn.program train sampled of #second_hop "a title" {
  // CHECK: gnn.input loss_scale
  %scale = gnn.input loss_scale : !one
  // CHECK: gnn.result loss "loss"
  gnn.result loss "loss" %scale : !one
}

// CHECK-LABEL: gnn.program joint whole
gnn.program joint whole {
  // CHECK: gnn.input seed "h"
  %seed = gnn.input seed "h" : !n
}

// CHECK-LABEL: gnn.function predict whole (
// CHECK-NEXT: %{{.*}} = field "x" : !gnn.rows<#item, 8xbf16>,
// CHECK-NEXT: %{{.*}} = param "W" : !gnn.rows<#range_5, 1x8x8xf32>) -> (
// CHECK-NEXT: output "h" : !gnn.rows<#item, 8xf32>) {
gnn.function predict whole (%x = field "x" : !gnn.rows<#item, 8xbf16>, %w = param "W" : !weight) -> (output "h" : !n) {
  // CHECK: gnn.kernel rows (%{{.*}}, %{{.*}}) domain #item walk #link_dst once
  %k = gnn.kernel rows (%x, %w) domain #item walk #dst once {
  ^bb0(%h: !n, %each: !weight):
    %m = gnn.gather %h by #src : (!n) -> !e
    // CHECK: gnn.mask rate 5.000000e-01 stream 1
    %mask = gnn.mask rate 0.5 stream 1 : !e
    // CHECK: gnn.extremum min
    %v, %winner = gnn.extremum min %m by #dst : (!e) -> (!n, !gnn.rows<#item, 8xi32>)
    // CHECK: gnn.won
    %won = gnn.won %winner by #dst : (!gnn.rows<#item, 8xi32>) -> !e
    // CHECK: gnn.softmax_sum %{{.*}}[%{{.*}}] by #link_dst
    %max, %sum = gnn.softmax_sum %m [%mask] by #dst : (!e, !e) -> (!n, !n)
    %rows = gnn.reshape %m : (!e) -> !tile
    // CHECK: gnn.product %{{.*}}, %{{.*}} by #link_rel
    %p = gnn.product %rows, %each by #rel : (!tile, !weight) -> !tile
    // CHECK: gnn.outer_sum
    %o = gnn.outer_sum %rows, %p : (!tile, !tile) -> !gnn.rows<1x8x8xf32>
    // CHECK: gnn.store %{{.*}} "why" walk #link_src
    %kept = gnn.store %m "why" walk #src : (!e) -> !e
    gnn.yield %sum : !n
  } : (!gnn.rows<#item, 8xbf16>, !weight) -> !n
  // CHECK: gnn.return
  gnn.return %k : !n
}
