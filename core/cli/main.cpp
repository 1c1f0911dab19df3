// Reads the command line.
#include <CLI/CLI.hpp>

#include "core/cli/commands.hpp"
#include "core/diagnostics/error.hpp"
#include "core/system/process.hpp"

namespace opweave::cli {
namespace {

using Strings = std::vector<std::string>;

int64_t whole_number(std::string_view text, const std::string& given, const char* form) {
  const std::optional<int64_t> number = core::parse_integer(core::trim(text));
  if (!number) throw core::Error(fmt::format("'{}' is not of the form {}", given, form));
  return *number;
}

core::AxisName parse_axis_name(const std::string& given) {
  const size_t equals = given.rfind('=');
  const size_t colon = given.rfind(':', equals);
  const bool is_whole =
      equals != std::string::npos && colon != std::string::npos && equals + 1 < given.size();
  const int64_t axis = whole_number(is_whole ? given.substr(colon + 1, equals - colon - 1) : "",
                                    given, "INPUT:AXIS=NAME");
  return {given.substr(0, colon), axis, given.substr(equals + 1)};
}

std::pair<std::string, int64_t> parse_fixed_axis(const std::string& given) {
  const size_t equals = given.rfind('=');
  return {given.substr(0, equals),
          whole_number(equals == std::string::npos ? "" : given.substr(equals + 1), given,
                       "NAME=SIZE")};
}

void add_list(CLI::App& command, const char* flag, const char* form, const char* about,
              const std::function<void(const std::string&)>& take) {
  const auto take_all = [take](const Strings& values) {
    for (const std::string& value : values) take(value);
  };
  command.add_option_function<Strings>(flag, take_all, about)
      ->type_name(form)
      ->allow_extra_args(false);
}

void add_plugin_options(CLI::App& command, core::Options& options) {
  // CLI11 would read "017" as an octal number.
  const auto to_decimal = [](const std::string& given) {
    return std::to_string(whole_number(given, "--opset " + given, "--opset N"));
  };
  command.add_option("--opset", options.opset, "The ONNX opset, from 7 to 28")
      ->type_name("N")
      ->transform(to_decimal);
  add_list(command, "--plugin", "NAME|DIR", "Turn a plugin on; may be repeated",
           [&](const std::string& name) { options.plugins.push_back(name); });
  command.add_option("--target", options.target, "Fit the model to a runtime or to hardware")
      ->type_name("NAME|DIR");
}

void add_convert_options(CLI::App& command, ConvertRequest& request) {
  core::Options& options = request.options;
  const auto add_names = [&](const char* flag, const char* about, Strings& names) {
    add_list(command, flag, "A,B", about, [&names](const std::string& given) {
      for (const std::string_view name : core::split(given, ','))
        names.emplace_back(core::trim(name));
    });
  };
  command.add_option("archive", request.archive, "What torch.export.save wrote")
      ->required()
      ->type_name("MODEL.pt2");
  command
      .add_option("-o,--output", request.output,
                  "Default: the archive's name, ending in .onnx; - is standard output")
      ->type_name("OUT.onnx");
  add_plugin_options(command, options);
  add_list(command, "--pass", "NAME[:KEY=VALUE,...]",
           "Run a pass, such as float16, int8 or int4:block=64; may be repeated",
           [&](const std::string& text) { options.passes.push_back(text); });
  command
      .add_option("--fallback", options.fallback, "Write ops that nothing translates as ATen nodes")
      ->transform(CLI::IsMember({"aten"}, CLI::ignore_case));
  add_names("--input-names", "Rename the inputs, in order", options.input_names);
  add_names("--output-names", "Rename the outputs, in order", options.output_names);
  add_list(command, "--name-axis", "INPUT:AXIS=NAME",
           "Name a dynamic axis; INPUT is a name or a position", [&](const std::string& given) {
             options.input_axis_names.push_back(parse_axis_name(given));
           });
  add_list(
      command, "--fix-axis", "NAME=SIZE", "Give a dynamic axis a size; NAME may also be INPUT:AXIS",
      [&](const std::string& given) { options.fixed_axes.push_back(parse_fixed_axis(given)); });
  const auto set_external = [&](const std::string& choice) {
    if (choice != "auto")
      request.external_data =
          choice == "always" ? core::ExternalData::always : core::ExternalData::never;
  };
  command
      .add_option_function<std::string>("--external-data", set_external,
                                        "Put weights in OUT.onnx.data; auto means past 1.5 GiB")
      ->transform(CLI::IsMember({"auto", "always", "never"}, CLI::ignore_case));
  CLI::Option* expose = command.add_flag_callback(
      "--expose-state", [&] { options.expose_state = true; },
      "Make all written buffers inputs, and return their new values");
  command
      .add_flag_callback(
          "--reset-state", [&] { options.expose_state = false; }, "Start each run afresh")
      ->excludes(expose);
  command.add_flag_callback(
      "--no-checks", [&] { options.checks = false; }, "Do not stop where an assumption fails");
  command.add_flag("--assume-finite", options.assume_finite,
                   "Leave out the guards for NaN and infinity");
  command.add_flag_callback(
      "--no-optimize", [&] { options.optimize = false; }, "Leave the graph as it was translated");
  command.add_option("--model", request.model, "Choose among several models in the archive")
      ->type_name("NAME");
  command.add_option("--report", request.report, "Write a report: .sarif, .json or .html")
      ->type_name("FILE");
}

int run(int argc, char** argv) {
  ConvertRequest request;
  core::Options& options = request.options;
  options.prefix = core::program_path().parent_path().parent_path();
  options.wording = {"install or write a plugin for it ('opweave plugin new DIR')",
                     "load a plugin that translates it",
                     "pass --fallback aten",
                     "give the dynamic axis a size with --fix-axis INPUT:AXIS=SIZE",
                     "the lowest opset that would work is {0}: pass --opset {0}",
                     "pass --expose-state to get its new value as an output",
                     "pass --reset-state to start each run afresh",
                     "if all inputs will meet it, pass --no-checks",
                     "'opweave explain' shows which of its rows declined, and why"};
  std::string pattern;
  std::filesystem::path folder;
  bool as_json = false;
  int status = done;

  CLI::App app("Converts PyTorch models to ONNX.", "opweave");
  app.set_version_flag("--version", "opweave " OPWEAVE_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Exit status: 0 done; 1 the model cannot be converted; 2 bad usage, a faulty file or plugin, "
      "or a failed write.");
  const auto add_conversion = [&](const char* name, const char* about, ConvertRequest::Mode mode) {
    CLI::App* command = app.add_subcommand(name, about)->callback([&, mode] {
      request.mode = mode;
      status = convert(request);
    });
    add_convert_options(*command, request);
  };
  add_conversion("convert", "Convert a model", ConvertRequest::Mode::convert);
  add_conversion("check", "List all that would fail, and write no model",
                 ConvertRequest::Mode::check);
  add_conversion("explain", "Show which row wins for each op, and which decline",
                 ConvertRequest::Mode::explain);

  CLI::App* ops = app.add_subcommand("ops", "List the ops that have translations");
  ops->add_option("pattern", pattern, "A part of the name, or a pattern with *")
      ->type_name("PATTERN");
  add_plugin_options(*ops, options);
  ops->add_flag("--json", as_json, "Print JSON");
  ops->callback([&] { status = list_ops(options, pattern, as_json); });

  CLI::App* plugin = app.add_subcommand("plugin", "Work with plugins")->require_subcommand(1);
  plugin->add_subcommand("list", "List the plugins that are found")->callback([&] {
    status = list_plugins(options);
  });
  const auto add_on_folder = [&](const char* name, const char* about, auto command) {
    plugin->add_subcommand(name, about)
        ->callback([&, command] { status = command(options, folder); })
        ->add_option("folder", folder)
        ->required()
        ->type_name("DIR");
  };
  add_on_folder("new", "Make a working plugin to start from", new_plugin);
  add_on_folder("check", "Check a plugin's manifest and library", check_plugin);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : faulty;
  }
  return status;
}

}  // namespace
}  // namespace opweave::cli

int main(int argc, char** argv) {
  opweave::core::survive_file_size_limit();
  int status = opweave::cli::faulty;
  try {
    status = opweave::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", opweave::core::printable(error.what()).c_str());
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    std::perror("error: cannot write to standard output");
    status = opweave::cli::faulty;
  }
  // Freeing the graphs piece by piece would only take time.
  std::_Exit(status);
}
