// The syntax tree of one file. Names point into the file's text.

#ifndef GNNC_FRONTEND_SYNTAX_AST_H
#define GNNC_FRONTEND_SYNTAX_AST_H

#include "frontend/syntax/Source.h"

#include <optional>
#include <variant>

namespace gnnc::frontend::ast {

/// A name or an operator. The text is empty where an optional one is absent.
struct Word {
  std::string_view Text;
  Span Where;

  std::string str() const { return std::string(Text); }
};

struct Expr {
  enum class Form : uint8_t {
    /// `Value`.
    Literal,
    /// `Name`.
    Name,
    /// `[Operands]`.
    List,
    /// `-Operands[0]`.
    Negate,
    /// `Operands[0] Labels[0] Operands[1] ...`, from the left. It is flat so
    /// that a long sum needs no deep recursion.
    Chain,
    /// `Operands[0].Name`.
    Field,
    /// `Operands[0][Operands[1]]`.
    Index,
    /// `Name(Labels[0] = Operands[0], ...)`.
    Call,
    /// The `...` of an argument's shape.
    AnyAxes
  };

  Form Kind = Form::Literal;
  Span Where;
  Word Name;
  std::variant<int64_t, double, std::string> Value;
  std::vector<Expr> Operands;
  std::vector<Word> Labels;
};

/// `float[3, I]`, `category(7, names)`, `int`, or a parameter's `product[64]`.
struct Type {
  Word Name;
  std::vector<Expr> Sizes;
  bool Names = false;
  Span Where;
};

struct Stmt;
using Block = std::vector<Stmt>;

struct Stmt {
  enum class Form : uint8_t {
    /// `Names = Values`, after a keyword for all but the first.
    Bind,
    Message,
    Reduce,
    Update,
    Output,
    /// `param Names[0]: Declared = Values[0]`.
    Param,
    /// `over Values[0] Blocks[0]`.
    Over,
    /// `for Names[0] in Values[0]..Values[1] Blocks[0]`.
    For,
    /// A block for each condition in `Values`, and one more after an `else`.
    If,
    /// `return Values`.
    Return,
    /// `loss Names[0] = Values[0], weight = Values[1]`.
    Loss,
    /// `metric Names[0] = Values[0], better = Names[1]`.
    Metric,
    /// `Values[0]`.
    Expression
  };

  Form Kind = Form::Expression;
  /// Of its first token.
  Span Where;
  std::vector<Word> Names;
  std::vector<Expr> Values;
  std::vector<Block> Blocks;
  Type Declared;
};

/// `Key[Pattern] = Value`.
struct Setting {
  Word Key;
  std::optional<Expr> Pattern;
  Expr Value;
};

/// A field with its fill value, or a layer's argument with its default.
struct Slot {
  Word Name;
  Type Declared;
  std::optional<Expr> Default;
  /// `label` or `feature` before a field.
  Word Marker;
  /// In braces after a field.
  std::vector<Setting> Settings;
};

struct Set {
  /// `graphs`, `nodes` or `edges`.
  Word Keyword;
  Word Name, Graphs, Source, Destination;
  std::vector<Slot> Fields;
  bool Timeless = false;
  std::vector<Setting> Settings;
};

struct Const {
  Word Name;
  Expr Value;
};

/// A layer, or the model.
struct Layer {
  Word Name;
  std::vector<Slot> Arguments;
  Block Body;
};

struct Import {
  std::string Path;
  Span Where;
};

struct File {
  std::vector<Import> Imports;
  std::vector<Const> Consts;
  std::vector<Set> Sets;
  /// Those of `data` blocks, outside any set.
  std::vector<Setting> DataSettings;
  std::vector<Layer> Layers;
  std::optional<Layer> Model;
  std::vector<Setting> Settings;
};

} // namespace gnnc::frontend::ast

#endif
