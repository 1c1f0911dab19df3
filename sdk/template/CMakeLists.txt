cmake_minimum_required(VERSION 3.20)
project(my_plugin LANGUAGES CXX)

find_package(opweave CONFIG REQUIRED)
opweave_add_plugin(my_plugin SOURCES src/translations.cpp)
