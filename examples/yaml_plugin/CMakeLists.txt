cmake_minimum_required(VERSION 3.20)
project(audio LANGUAGES NONE)

find_package(opweave CONFIG REQUIRED)
opweave_add_plugin(audio)
