// RUN: gnnc-opt %s --split-input-file --verify-diagnostics

#item = #gnn.set<nodes "item">
#link = #gnn.set<edges "link", #item, #item>
#src = #gnn.map<src #link>
#dst = #gnn.map<dst #link>
!n = !gnn.rows<#item, 8xf32>
!e = !gnn.rows<#link, 8xf32>
!w = !gnn.rows<4x8xf32>

gnn.model labels [] {
  %x = gnn.field "x" : !n
  %e = gnn.field "e" : !e
  // expected-error @+1 {{mixes values on different sets}}
  %0 = gnn.apply add %x, %e : (!n, !e) -> !n
}
gnn.model labels [] {
  %x = gnn.field "x" : !n
  %b = gnn.param "b" : !gnn.rows<3xf32>
  // expected-error @+1 {{has shapes that do not broadcast}}
  %0 = gnn.apply add %x, %b : (!n, !gnn.rows<3xf32>) -> !n
}
gnn.model labels [] {
  %x = gnn.field "x" : !n
  // expected-error @+1 {{needs 3 operands}}
  %0 = gnn.apply where %x : (!n) -> !n
}
gnn.model labels [] {
  %e = gnn.field "e" : !e
  // expected-error @+1 {{expected '!gnn.rows<#gnn.set<nodes "item">, 8xf32>'}}
  %0 = gnn.gather %e by #src : (!e) -> !e
}
gnn.model labels [] {
  %x = gnn.field "x" : !n
  %w = gnn.param "W" : !w
  // expected-error @+1 {{has labels that do not match its shapes}}
  %0 = gnn.contract %x [0], %w [0, 1] to [1] : (!n, !w) -> !n
}
gnn.model labels [] {
  %x = gnn.field "x" : !n
  %w = gnn.param "W" : !w
  // expected-error @+1 {{has a label that appears only once}}
  %0 = gnn.contract %x [1], %w [0, 1] to [1] : (!n, !w) -> !n
}
gnn.model labels [] {
  %x = gnn.field "x" : !n
  // expected-error @+1 {{reaches past its axis}}
  %0 = gnn.slice %x axis 0 from 1 : (!n) -> !n
}
gnn.model labels [] {
  %x = gnn.field "x" : !n
  // expected-error @+1 {{has no axis 1}}
  %0 = gnn.fold sum %x axis 1 : (!n) -> !n
}
gnn.model labels [] {
  %x = gnn.field "x" : !n
  // expected-error @+1 {{changes the number of elements}}
  %0 = gnn.reshape %x : (!n) -> !gnn.rows<#item, 9xf32>
}
gnn.model labels [] {
  %w = gnn.param "W" : !w
  // expected-error @+1 {{needs each axis once}}
  %0 = gnn.transpose %w [0, 0] : (!w) -> !w
}
gnn.model labels [] {
  %w = gnn.param "W" : !w
  // expected-error @+1 {{needs a value on a set, not a shared one}}
  %0 = gnn.total %w : (!w) -> !w
}
gnn.model labels [] {
  %x = gnn.field "x" : !n
  // expected-error @+1 {{needs a rate from 0 to 1}}
  %0 = gnn.dropout %x rate 1.5 stream 0 : (!n) -> !n
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{walks a map that does not lead to its domain}}
  %0 = gnn.kernel rows (%x) domain #link walk #dst {
  ^bb0(%h: !n):
    gnn.yield %h : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function evaluate whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{needs item sizes if and only if it has a walk}}
  %0 = gnn.kernel rows (%x) domain #item walk #dst attributes {config = #gnn.config<lanes = 8>} {
  ^bb0(%h: !n):
    %m = gnn.gather %h by #src : (!n) -> !e
    %s = gnn.reduce sum %m by #dst : (!e) -> !n
    gnn.yield %h : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function train whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{its variants need one block size}}
  %0 = gnn.kernel rows (%x) domain #item attributes {config = #gnn.config<lanes = 8
      variants [<threads = 64, registers = 64>, <threads = 128, registers = 64>]>} {
  ^bb0(%h: !n):
    %t = gnn.total %h : (!n) -> !gnn.rows<8xf32>
    gnn.yield %t : !gnn.rows<8xf32>
  } : (!n) -> !gnn.rows<8xf32>
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{must be one plain product or outer sum}}
  %0 = gnn.kernel dense (%x) domain #item {
  ^bb0(%h: !n):
    %r = gnn.apply relu %h : (!n) -> !n
    gnn.yield %r : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{has a walk, but no op on the rows that it walks}}
  %0 = gnn.kernel rows (%x) domain #item walk #dst {
  ^bb0(%h: !n):
    gnn.yield %h : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{needs another walk than its own}}
  %0 = gnn.kernel rows (%x) domain #item walk #dst {
  ^bb0(%h: !n):
    %m = gnn.gather %h by #src : (!n) -> !e
    %s = gnn.reduce sum %m by #src : (!e) -> !n
    gnn.yield %s : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{stores rows that it does not visit}}
  %0 = gnn.kernel rows (%x) domain #item {
  ^bb0(%h: !n):
    %m = gnn.gather %h by #src : (!n) -> !e
    gnn.yield %m : !e
  } : (!n) -> !e
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{can walk only if it takes rows}}
  %0 = gnn.kernel elements (%x) domain #item walk #dst {
  ^bb0(%h: !n):
    gnn.yield %h : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{holds an op that needs whole rows}}
  %0 = gnn.kernel elements (%x) domain #item {
  ^bb0(%h: !n):
    %m = gnn.gather %h by #src : (!n) -> !e
    %a, %s = gnn.softmax_sum %m [%m] by #dst : (!e, !e) -> (!n, !n)
    gnn.yield %s : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{its results need one width and its domain}}
  %0 = gnn.kernel elements (%x) domain #link {
  ^bb0(%h: !n):
    gnn.yield %h : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+1 {{needs a lifetime for each result}}
  %0 = gnn.kernel rows (%x) domain #item attributes {live_until = array<i64: 1, 2>} {
  ^bb0(%h: !n):
    gnn.yield %h : !n
  } : (!n) -> !n
  gnn.return
}
gnn.function predict whole (%x = field "x" : !n) -> () {
  // expected-error @+3 {{cannot stand in this kind of op}}
  %0 = gnn.kernel rows (%x) domain #item {
  ^bb0(%h: !n):
    %w = gnn.param "W" : !w
    gnn.yield %h : !n
  } : (!n) -> !n
  gnn.return
}
gnn.program predict whole {
  %x = gnn.field "x" : !n
  // expected-error @+1 {{cannot stand in this kind of op}}
  %0 = gnn.dropout %x rate 0.5 stream 0 : (!n) -> !n
}
gnn.model labels [] {
  // expected-error @+1 {{has the undeclared attribute "lable"}}
  %x = gnn.field "x" {lable} : !n
}
gnn.program predict whole {
  // expected-error @+1 {{has the undeclared attribute "gnn.once"}}
  %x = gnn.field "x" {gnn.once} : !n
}
gnn.program predict whole {
  // expected-error @+1 {{has a wrong value for "gnn.invariant"}}
  %x = gnn.field "x" {gnn.invariant = 1} : !n
}
gnn.program predict whole {
  // expected-error @+1 {{cannot have the attribute "gnn.timed"}}
  %x = gnn.field "x" {gnn.timed} : !n
}
gnn.program predict whole {
  %e = gnn.field "e" : !e
  // expected-error @+1 {{needs a reducer that picks one of its terms}}
  %v, %w = gnn.extremum sum %e by #dst : (!e) -> (!n, !gnn.rows<#item, 8xi32>)
}
gnn.program joint whole {
  // expected-error @+1 {{needs a name if and only if it is a seed}}
  %g = gnn.input seed : !n
}
// expected-error @+1 {{has a 'gradient', which the role 'predict' does not allow}}
gnn.program predict whole {
  %x = gnn.field "x" : !n
  gnn.result gradient "x" %x : !n
}
// expected-error @+1 {{has a 'train_mask', which the role 'predict' does not allow}}
gnn.program predict whole {
  %m = gnn.input train_mask : !n
}
// expected-error @+1 {{needs seeds if and only if it is sampled}}
gnn.program train sampled {
  %x = gnn.field "x" : !n
}
// expected-error @+1 {{must return its results}}
gnn.function predict whole (%x = field "x" : !n) -> (output "y" : !n) {
  gnn.return
}
// expected-error @+1 {{needs a kernel's result of its own for 'y'}}
gnn.function predict whole (%x = field "x" : !n) -> (output "y" : !n) {
  gnn.return %x : !n
}
// expected-error @+1 {{returns another type than it declares for 'y'}}
gnn.function predict whole (%x = field "x" : !n) -> (output "y" : !e) {
  gnn.return %x : !n
}
// expected-error @+1 {{has a 'saved', which the role 'forward' does not allow}}
gnn.function forward whole (%x = saved "0" : !n) -> () {
  gnn.return
}

// -----

// expected-error @+1 {{no record has the name 'erf'}}
#bad = #gnn.fn<erf>

// -----

// expected-error @+1 {{powers of two up to 32}}
#bad = #gnn.config<lanes = 24>

// -----

// expected-error @+1 {{a pack must fit in a bundle}}
#bad = #gnn.config<lanes = 32, bundle = 4, pack = 8 variants [<threads = 64, registers = 64>]>

// -----

// expected-error @+1 {{a tile is whole bundles}}
#bad = #gnn.config<lanes = 32, tile = 6, bundle = 4 variants [<threads = 64, registers = 64>]>

// -----

// expected-error @+1 {{shortest_item is from 1 to longest_item}}
#bad = #gnn.config<lanes = 8, shortest_item = 64, longest_item = 16>

// -----

// expected-error @+1 {{only CUDA kernels, which have variants, take bundles}}
#bad = #gnn.config<lanes = 8, bundle = 4>

// -----

// expected-error @+1 {{a block is 1 to 32 whole warps}}
#bad = #gnn.variant<threads = 48, registers = 64>

// -----

// expected-error @+1 {{and a block at most 65536}}
#bad = #gnn.variant<threads = 1024, registers = 128>

// -----

// expected-error @+1 {{wrong parts for a 'self_loops' set}}
#bad = #gnn.set<self_loops #gnn.set<edges "buys", #gnn.set<nodes "user">, #gnn.set<nodes "product">>>

// -----

// expected-error @+1 {{wrong parts for a 'src' map}}
#bad = #gnn.map<src #gnn.set<nodes "item">>

// -----

// expected-error @+1 {{a shape needs at least one axis, and no empty one}}
!bad = !gnn.rows<0xf32>
