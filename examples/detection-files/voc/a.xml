<annotation>
  <filename>a.png</filename>
  <size><width>256</width><height>128</height></size>
  <object>
    <name>road sign</name>
    <bndbox><xmin>159</xmin><ymin>39</ymin><xmax>185</xmax><ymax>63</ymax></bndbox>
  </object>
  <object>
    <name>road sign</name>
    <bndbox><xmin>98</xmin><ymin>21</ymin><xmax>128</xmax><ymax>74</ymax></bndbox>
  </object>
  <object>
    <name>road sign</name>
    <bndbox><xmin>62</xmin><ymin>10</ymin><xmax>109</xmax><ymax>66</ymax></bndbox>
  </object>
</annotation>
