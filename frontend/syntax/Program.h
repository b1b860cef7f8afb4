// All the files of a program, and which definition a name means in each.

#ifndef GNNC_FRONTEND_SYNTAX_PROGRAM_H
#define GNNC_FRONTEND_SYNTAX_PROGRAM_H

#include "frontend/syntax/Ast.h"
#include "frontend/syntax/Diagnostics.h"

#include <map>
#include <span>

namespace gnnc::frontend {

struct EmbeddedFile {
  std::string_view Name, Text;
};

/// The files of frontend/std.
std::span<const EmbeddedFile> standardFiles();

/// One file, parsed.
struct Unit {
  ast::File Tree;
  bool IsStandard = false, IsOfPapers = false;
  std::map<std::string_view, const ast::Layer *> Layers;
  std::map<std::string_view, const ast::Const *> Consts;
  std::vector<const Unit *> Imports;
  /// The units whose definitions it sees, in tiers that hide the later ones:
  /// itself, the standard layers, its imports, and theirs.
  std::vector<std::vector<const Unit *>> Visible;
};

class Program {
public:
  Program(Sources &Files, Diagnostics &Messages)
      : Files(Files), Messages(Messages) {}

  /// Reads the file, what it imports and the standard layers.
  void load(const std::string &Path);
  /// Replaces the value of every const of that name.
  void define(const std::string &Name, const std::string &Text);

  /// The user's files, nearest to the first file first.
  std::vector<const Unit *> userUnits() const;
  /// Where they were read from.
  std::vector<std::string> paths() const;
  const Unit &unitAt(Span Where) const { return Units.at(Where.File); }

  /// Null if there is none. Reports a name that two imports define.
  const ast::Layer *findLayer(const ast::Word &Name) const;
  const ast::Const *findConst(const ast::Word &Name) const;
  std::vector<std::string> layerNames(Span From) const;
  std::vector<std::string> constNames(Span From) const;

private:
  const Unit *read(const std::string &Path, Span ImportedAt);
  Unit &parse(std::string_view Name, std::string_view Bytes);
  void computeVisible(Unit &Of, const std::vector<const Unit *> &Standard);

  Sources &Files;
  Diagnostics &Messages;
  std::map<FileId, Unit> Units;
  const Unit *Root = nullptr;
  /// By real path. Null while the file's imports are being read.
  std::map<std::string, const Unit *> Read;
  /// The imports that are being followed.
  std::vector<Span> Importing;
  size_t BytesRead = 0;
};

} // namespace gnnc::frontend

#endif
